package peers;

import java.math.BigDecimal;
import java.util.Arrays;
import java.util.Map;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.annotation.DataTypeHint;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.StatementSet;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.functions.ScalarFunction;

/** The results in Flink SQL. Arguments: brokers, input prefix, output prefix, state folder, shape, then KEY=VALUE settings. */
public final class Flink {
    static final String MONEY = "DECIMAL(12, 2)";

    public static void main(String[] args) throws Exception {
        String brokers = args[0], input = args[1], output = args[2], shape = args[4];
        Configuration settings = new Configuration();
        Map.ofEntries(
            Map.entry("parallelism.default", "" + Runtime.getRuntime().availableProcessors()),
            Map.entry("pipeline.object-reuse", "true"),
            Map.entry("state.backend.type", "hashmap"),
            Map.entry("execution.checkpointing.interval", "30 s"),
            Map.entry("execution.checkpointing.dir", "file://" + args[3]),
            Map.entry("restart-strategy.type", "none"),
            Map.entry("rest.bind-address", "127.0.0.1"),
            Map.entry("table.exec.mini-batch.enabled", "true"),
            Map.entry("table.exec.mini-batch.allow-latency", "2 s"),
            Map.entry("table.exec.mini-batch.size", "20000"),
            Map.entry("table.exec.sink.upsert-materialize", "NONE"),
            Map.entry("table.optimizer.agg-phase-strategy", "TWO_PHASE")
        ).forEach(settings::setString);
        for (String pair : Arrays.copyOfRange(args, 5, args.length)) {
            settings.setString(pair.split("=")[0], pair.split("=")[1]);
        }
        TableEnvironment sql = TableEnvironment.create(EnvironmentSettings.newInstance().inStreamingMode().withConfiguration(settings).build());

        String format = !shape.startsWith("debezium") ? "'json'" : "'debezium-json', 'debezium-json.schema-include' = '" + shape.endsWith("schemas") + "'";
        String source = """
            CREATE TABLE %%1$s (%%2$s) WITH ('connector' = 'kafka', 'topic' = '%s.%%1$s', 'properties.bootstrap.servers' = '%s',
              'scan.startup.mode' = 'earliest-offset', 'scan.bounded.mode' = 'latest-offset', 'properties.isolation.level' = 'read_committed',
              'properties.max.poll.records' = '5000', 'format' = %s)""".formatted(input, brokers, format);
        String sink = """
            CREATE TABLE `%%1$s` (%%2$s) WITH ('connector' = 'upsert-kafka', 'topic' = '%1$s.%%1$s', 'properties.bootstrap.servers' = '%2$s',
              'key.format' = 'raw', 'value.format' = 'json', 'sink.delivery-guarantee' = 'exactly-once', 'sink.transactional-id-prefix' = '%1$s-%%1$s',
              'properties.transaction.timeout.ms' = '600000', 'properties.batch.size' = '262144', 'properties.linger.ms' = '50',
              'properties.compression.type' = 'lz4' %%3$s)""".formatted(output, brokers);
        // The buffer keeps an address's last total only. Most orders come once, so it would not spare max cost anything.
        String buffer = ", 'sink.buffer-flush.max-rows' = '20000', 'sink.buffer-flush.interval' = '2 s'";
        sql.executeSql(sink.formatted("max-cost", "orderId STRING PRIMARY KEY NOT ENFORCED, goodsId STRING, cost STRING", ""));
        sql.executeSql(sink.formatted("address-totals", "address STRING PRIMARY KEY NOT ENFORCED, total STRING, orders BIGINT, paid STRING, refund STRING", buffer));

        // Only the columns that the results need are declared, so the others are never converted.
        String amounts = "total %1$s, paid %1$s, refund %1$s".formatted(MONEY), orders, dearest;
        StatementSet inserts = sql.createStatementSet();
        switch (shape) {
            case "own" -> {
                sql.executeSql(source.formatted("orders", "orderId STRING, address STRING, " + amounts + ", arrived AS PROCTIME()"));
                sql.executeSql(source.formatted("items", "orderId STRING, goodsId STRING, cost " + MONEY));
                orders = first("orders", "orderId", "arrived DESC");
                dearest = "SELECT orderId, goodsId, CAST(cost AS STRING) FROM " + first("items", "orderId", "cost DESC, goodsId");
            }
            case "nested" -> {
                sql.createTemporarySystemFunction("dearest", Dearest.class);
                sql.executeSql(source.formatted("orders", """
                    id STRING, total_price %1$s, paid %1$s, refunded %1$s, shipping ROW<province STRING>,
                    line_items ARRAY<ROW<sku STRING, price %1$s, quantity INT>>, arrived AS PROCTIME()""".formatted(MONEY)));
                sql.executeSql("""
                    CREATE VIEW flat AS SELECT id, shipping.province AS address, total_price AS total, paid, refunded AS refund,
                      dearest(line_items) AS line, arrived FROM orders""");
                orders = first("(SELECT id, address, total, paid, refund, arrived FROM flat)", "id", "arrived DESC");
                // A version replaces the one before, so the upsert topic needs no state behind it.
                dearest = "SELECT id, flat.line.sku, flat.line.cost FROM flat";
            }
            case "debezium-shop" -> {
                sql.executeSql(source.formatted("orders", "id STRING PRIMARY KEY NOT ENFORCED, total %1$s, paid %1$s, payment_method STRING".formatted(MONEY)));
                sql.executeSql(source.formatted("addresses", "order_id STRING PRIMARY KEY NOT ENFORCED, province STRING"));
                sql.executeSql(source.formatted("refunds", "order_id STRING, amount " + MONEY));
                sql.executeSql(source.formatted("items", "order_id STRING, sku STRING, quantity INT, cost " + MONEY));
                sql.executeSql(sink.formatted("tally.payments", "payment STRING PRIMARY KEY NOT ENFORCED, orders BIGINT, total STRING", buffer));
                sql.executeSql(sink.formatted("tally.best-sellers", "goodsId STRING PRIMARY KEY NOT ENFORCED, lines BIGINT, cost STRING, quantity BIGINT", buffer));
                inserts.addInsertSql("INSERT INTO `tally.payments` SELECT payment_method, COUNT(*), CAST(SUM(total) AS STRING) FROM orders GROUP BY payment_method");
                inserts.addInsertSql("INSERT INTO `tally.best-sellers` SELECT sku, COUNT(*), CAST(SUM(cost) AS STRING), SUM(quantity) FROM items GROUP BY sku");
                sql.createTemporarySystemFunction("latest", Aggregates.Latest.class);
                sql.createTemporarySystemFunction("dearest", Aggregates.DearestRow.class);
                // One grouping by order does the work of two joins, with one entry of state for an order.
                // The settings shop.joins=true and shop.ranking=true choose the usual forms instead, for comparison.
                orders = settings.getString("shop.joins", "").equals("true") ? """
                    (SELECT province AS address, total, paid, COALESCE(refund, 0) AS refund FROM orders o JOIN addresses a ON a.order_id = o.id
                      LEFT JOIN (SELECT order_id, SUM(amount) AS refund FROM refunds GROUP BY order_id) r ON r.order_id = o.id)""" : """
                    (SELECT latest(province) AS address, SUM(total) AS total, SUM(paid) AS paid, SUM(refund) AS refund FROM (
                      SELECT id, CAST(NULL AS STRING) AS province, total, paid, %1$s AS refund FROM orders
                      UNION ALL SELECT order_id, province, %1$s, %1$s, %1$s FROM addresses
                      UNION ALL SELECT order_id, CAST(NULL AS STRING), %1$s, %1$s, amount FROM refunds
                    ) GROUP BY id) WHERE address IS NOT NULL""".formatted("CAST(0 AS " + MONEY + ")");
                dearest = settings.getString("shop.ranking", "").equals("true")
                    ? "SELECT order_id, sku, CAST(cost AS STRING) FROM " + first("(SELECT order_id, sku, cost FROM items)", "order_id", "cost DESC, sku")
                    : "SELECT order_id, t.line.sku, t.line.cost FROM (SELECT order_id, dearest(sku, cost) AS line FROM items GROUP BY order_id) t";
            }
            default -> {
                sql.executeSql(source.formatted("orders", "province STRING, " + amounts));
                sql.executeSql(source.formatted("items", "order_id STRING, sku STRING, cost " + MONEY));
                // Before-images take the old version out, so the sums keep no state for an order.
                orders = "(SELECT province AS address, total, paid, refund FROM orders)";
                dearest = "SELECT order_id, sku, CAST(cost AS STRING) FROM " + first("items", "order_id", "cost DESC, sku");
            }
        }
        TableResult job = inserts
            .addInsertSql("INSERT INTO `max-cost` " + dearest)
            .addInsertSql("""
                INSERT INTO `address-totals` SELECT address, CAST(SUM(total) AS STRING), COUNT(*), CAST(SUM(paid) AS STRING),
                  CAST(SUM(refund) AS STRING) FROM %s GROUP BY address""".formatted(orders))
            .execute();
        while (job.getJobClient().orElseThrow().getJobStatus().get().ordinal() < JobStatus.RUNNING.ordinal()) {
            Thread.sleep(10);
        }
        System.out.println("RUNNING");
        job.await();
        System.out.println("FINISHED");
        Thread.sleep(Long.MAX_VALUE); // the benchmark reads what the process has cost, and ends it
    }

    static String first(String table, String key, String order) {
        return "(SELECT * FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY %s ORDER BY %s) AS place FROM %s) WHERE place = 1)".formatted(key, order, table);
    }

    /** The dearest of an order's lines, on Flink's internal types. It spares an UNNEST and a second ranking. */
    public static final class Dearest extends ScalarFunction {
        public @DataTypeHint(value = "ROW<sku STRING, cost STRING>", bridgedTo = RowData.class) RowData eval(
                @DataTypeHint(value = "ARRAY<ROW<sku STRING, price " + MONEY + ", quantity INT>>", bridgedTo = ArrayData.class) ArrayData lines) {
            StringData sku = null;
            BigDecimal most = null;
            for (int i = 0; i < lines.size(); i++) {
                RowData line = lines.getRow(i, 3);
                BigDecimal cost = line.getDecimal(1, 12, 2).toBigDecimal().multiply(BigDecimal.valueOf(line.getInt(2)));
                int sign = most == null ? 1 : cost.compareTo(most);
                if (sign > 0 || sign == 0 && line.getString(0).compareTo(sku) < 0) {
                    sku = line.getString(0);
                    most = cost;
                }
            }
            return GenericRowData.of(sku, StringData.fromString(most.toPlainString()));
        }
    }
}
