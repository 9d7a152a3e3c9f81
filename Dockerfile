# The agent's image: the program, its libraries, the public certificate authorities, and Kustomize,
# Helm and SOPS from conda-forge. No shell.

FROM mambaorg/micromamba:2 AS conda

FROM debian:12-slim AS build
COPY --from=conda /bin/micromamba /usr/local/bin/
WORKDIR /source
COPY tests/deps.sh tests/
COPY tests/lab/tools.sh tests/lab/
RUN tests/deps.sh build package
COPY . .
RUN make -j"$(nproc)" && agent/packaging/rootfs.sh build/flinksync /image

# tests/lab/image.sh reads USER and ENTRYPOINT from here.
FROM scratch
COPY --from=build /image /
USER 65532:65532
ENTRYPOINT ["/usr/bin/flinksync"]
