<?xml version="1.0" encoding="UTF-8"?>
<!-- Not a Java project: the list of jars of a Debezium connector that the tests run. The Makefile names it. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>ordertally</groupId>
  <artifactId>test-debezium</artifactId>
  <version>1</version>
  <packaging>pom</packaging>

  <dependencies>
    <dependency>
      <groupId>io.debezium</groupId>
      <artifactId>debezium-connector-${connector}</artifactId>
      <version>3.7.1.Final</version>
    </dependency>
  </dependencies>
</project>
