# The same image runs the Action and each of its probes. It holds no engine and no provider.
ARG BUILD_IMAGE=rust:1.95-bookworm
ARG RUNTIME_IMAGE=debian:bookworm-slim

FROM ${BUILD_IMAGE} AS build
# The path, in the build context, of a binary to use instead of compiling one.
ARG PREBUILT=
WORKDIR /source
COPY . .
RUN if [ -z "$PREBUILT" ]; then cargo build --release --locked; fi \
    && install -m 755 "${PREBUILT:-target/release/tfsleuth}" /tfsleuth

FROM ${RUNTIME_IMAGE}
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git openssh-client \
    && apt-get clean \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --create-home tfsleuth \
    && install -d -o tfsleuth -g tfsleuth /cache /work
COPY --from=build /tfsleuth /usr/local/bin/tfsleuth
LABEL org.opencontainers.image.title=tfsleuth org.opencontainers.image.licenses=Apache-2.0
ENV TFSLEUTH_CACHE_DIR=/cache
USER 1000:1000
WORKDIR /work
ENTRYPOINT ["/usr/local/bin/tfsleuth"]
