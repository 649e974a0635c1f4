ARG BASE=debian:bookworm-slim
FROM ${BASE}

RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates python3-venv \
 && rm -rf /var/lib/apt/lists/* \
 && python3 -m venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH

# PyTorch's own index has a build without CUDA, several GB smaller. Empty takes PyPI's.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
COPY constraints.txt /src/
RUN pip install --no-cache-dir -c /src/constraints.txt ${TORCH_INDEX:+--extra-index-url "$TORCH_INDEX"} torch torchvision

ARG EXTRAS=
COPY . /src
RUN pip install --no-cache-dir -c /src/constraints.txt "/src$EXTRAS" && sh /src/docker/finish.sh

USER crosslens
ENV CROSSLENS_HOST=0.0.0.0 CROSSLENS_DATA_DIR=/data HF_HOME=/models
VOLUME /data /models
EXPOSE 8000
HEALTHCHECK --interval=15s --start-period=20m CMD ["crosslens-ready"]
ENTRYPOINT ["crosslens"]
CMD ["serve"]
