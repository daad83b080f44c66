# From the top of the checkout: docker build -f deploy/Dockerfile -t typesight .

# Any image of Debian 12.
ARG BASE=debian:12-slim

FROM ${BASE} AS build
WORKDIR /src
COPY . .
RUN ./dev package

FROM ${BASE}
RUN --mount=type=bind,from=build,source=/src/build,target=/mnt \
    apt-get update \
    && DEBIAN_FRONTEND=noninteractive \
       apt-get install -y --no-install-recommends ca-certificates /mnt/typesight_*.deb \
    && apt-get clean \
    && rm -r /var/lib/apt/lists/* \
    && useradd --uid 65532 --user-group --home-dir /data --create-home --skel /dev/null typesight

# Both programs write only under /data, so the root file system can be read-only.
ENV XDG_CACHE_HOME=/data/cache TYPESIGHTD_CACHE_DIR=/data/cache/typesightd \
    TYPESIGHTD_STORE=/data/store TYPESIGHTD_LISTEN=:7461 TYPESIGHTD_HTTP_LISTEN=:7462
USER 65532:65532
WORKDIR /data
VOLUME /data
EXPOSE 7461 7462
CMD ["typesightd"]
