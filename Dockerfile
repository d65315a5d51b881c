ARG GO_IMAGE=golang:1.26

FROM ${GO_IMAGE} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION
RUN CGO_ENABLED=0 go build -trimpath -pgo cmd/build.pgo -o /out/bin/ \
      -ldflags "-s -w -X github.com/ordertally/ordertally/internal/cli.version=${VERSION}" ./cmd/... \
 && cp "$(go env GOROOT)/lib/time/zoneinfo.zip" /out/ \
 && mkdir -p /out/writable/state /out/writable/results \
 && mkdir -m 1777 /out/writable/tmp

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/zoneinfo.zip /usr/share/
# A new volume takes the owner of the folder that it is mounted on.
COPY --from=build --chown=65532:65532 /out/writable/ /
COPY --from=build /out/bin/ /usr/local/bin/
ENV PATH=/usr/local/bin XDG_CACHE_HOME=/state ZONEINFO=/usr/share/zoneinfo.zip
# With a token or --http-no-auth, an --http that names only a port then listens where a published port arrives.
ENV ORDERTALLY_IN_CONTAINER=true
USER 65532:65532
HEALTHCHECK --interval=5s --timeout=10s --start-period=1m \
  CMD ["ordertally", "probe", "http://127.0.0.1:8080/readyz"]
CMD ["aggregator", "--http", ":8080"]
