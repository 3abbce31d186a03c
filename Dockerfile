# `just image` builds the same image without a container engine, and `just release` with a static binary.
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --profile dist --locked --bin horizon-operator \
    && scripts/rootfs.sh /image target/dist/horizon-operator

FROM scratch
COPY --from=build /image /
USER 65532:65532
ENTRYPOINT ["/bin/horizon-operator"]
CMD ["run"]
