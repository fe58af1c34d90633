# docker build .                               the static binary on an empty base
# docker build --target tools .                with a shell, Python and the AWS CLI, for init hooks
# docker build --build-arg BINARY=prebuilt .   either, from dist/linux-<amd64|arm64>/growler
ARG BINARY=compiled

FROM rust:1.95-bookworm AS compiled
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    binary=$(release/build) && cp "$binary" /growler

FROM scratch AS prebuilt
ARG TARGETARCH
COPY --chmod=755 dist/linux-${TARGETARCH}/growler /growler

FROM ${BINARY} AS binary

FROM python:3.13-slim AS tools
# Version 1 of the AWS CLI, which hooks written for Floci and LocalStack expect.
RUN pip install --no-cache-dir awscli boto3 \
    && apt-get update \
    && apt-get install --yes --no-install-recommends curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1001 --gid 0 --home-dir /app --create-home growler
COPY container/awslocal /usr/local/bin/awslocal
COPY --from=binary /growler /usr/local/bin/growler
COPY --chown=1001:0 container/data /app/data
ENV FLOCI_BIND_ADDRESS=0.0.0.0 \
    FLOCI_STORAGE_PERSISTENT_PATH=/app/data \
    FLOCI_INIT_HOOKS_SHELL_EXECUTABLE=/bin/bash
USER 1001
WORKDIR /app
VOLUME /app/data
EXPOSE 4566
HEALTHCHECK --interval=2s --timeout=5s --start-period=5m CMD ["growler", "health", "--ready"]
ENTRYPOINT ["growler"]

FROM scratch AS final
COPY --from=binary /growler /usr/local/bin/growler
COPY --chown=1001:0 container/data /app/data
ENV PATH=/usr/local/bin \
    FLOCI_BIND_ADDRESS=0.0.0.0 \
    FLOCI_STORAGE_PERSISTENT_PATH=/app/data
USER 1001
WORKDIR /app
VOLUME /app/data
EXPOSE 4566
HEALTHCHECK --interval=2s --timeout=5s --start-period=1m CMD ["growler", "health"]
ENTRYPOINT ["growler"]
