# mien for network cameras, on x86-64 or arm64. Built from the repository's root; see docs/cameras.md.
ARG BASE=docker.io/library/debian:trixie-slim

FROM $BASE AS python
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates libnss-mdns python3 \
    && rm -rf /var/lib/apt/lists/*

FROM python AS build
RUN apt-get update && apt-get install -y --no-install-recommends gcc python3-dev python3-venv
COPY . /source
RUN python3 -m venv /opt/mien && /opt/mien/bin/pip install --no-cache-dir '/source[preview]'
# The pretrained files go into the image, so that a running container fetches nothing. They come
# from the folder assets in the clone, else from the last build, else from their makers.
WORKDIR /source
RUN --mount=type=cache,id=mien-assets,target=/kept \
    /opt/mien/bin/python -m mien.assets /kept --from assets \
    && cp -r /kept /opt/mien/assets \
    && chmod -R a+rX /opt/mien

FROM python
COPY --from=build /opt/mien /opt/mien
RUN useradd --uid 8321 --home-dir /var/lib/mien mien \
    && install -d -m 700 -o mien -g mien /var/lib/mien /run/mien
ENV PATH=/opt/mien/bin:$PATH \
    MIEN_ASSETS=/opt/mien/assets \
    ORT_DISABLE_TELEMETRY=1 \
    STATE_DIRECTORY=/var/lib/mien \
    RUNTIME_DIRECTORY=/run/mien
USER 8321:8321
VOLUME /var/lib/mien
# Events in the container's log would be a record of who did what.
CMD ["sh", "-c", "exec mien run --config /etc/mien/mien.toml >/dev/null"]
