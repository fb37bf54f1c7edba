# One image holds the operator and the runtime that its pods run.
#
#   docker build -t REGISTRY/seatunnel-operator:0.1.0 .
ARG BUILDER=rust:1.95-bookworm

FROM ${BUILDER} AS build
ARG PROFILE=release
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/target \
    cargo build --workspace --locked --bins --profile "$PROFILE" --target-dir /target \
    && e2e/rootfs "/target/$(echo "$PROFILE" | sed 's/^dev$/debug/')" /rootfs \
    && release/notices >/rootfs/usr/share/doc/seatunnel-operator/THIRD-PARTY-NOTICES

FROM scratch
COPY --from=build /rootfs /
ENV PATH=/usr/local/bin:/bin
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/seatunnel-operator"]
