# Built by ci/image.sh. The context's root/ holds batch-controllers and, unless it is static, its libraries.
FROM scratch
COPY root/ /
USER 65532:65532
ENTRYPOINT ["/batch-controllers"]
