ARG BASE=debian:bookworm-slim
FROM ${BASE}

RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates python3-venv tzdata \
      tesseract-ocr tesseract-ocr-script-arab tesseract-ocr-script-cyrl \
      tesseract-ocr-script-grek tesseract-ocr-script-hang tesseract-ocr-vie \
 && rm -rf /var/lib/apt/lists/* \
 && python3 -m venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH PIP_NO_CACHE_DIR=1

# PyTorch's own index has a build without CUDA, several GB smaller. Empty takes PyPI's.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
# The source comes later, so that a change to it doesn't install these again.
ARG EXTRAS=
COPY pyproject.toml constraints.txt /src/
COPY scripts/install.py /src/scripts/
RUN python /src/scripts/install.py --only-dependencies --compile \
      --no-gpu --cpu-index "$TORCH_INDEX" usual $(echo "$EXTRAS" | tr '[],' '   ')

COPY . /src
RUN sh /src/docker/finish.sh

USER crosslens
ENV CROSSLENS_HOST=0.0.0.0 CROSSLENS_DATA_DIR=/data HF_HOME=/models
VOLUME /data /models
EXPOSE 8000
HEALTHCHECK --interval=15s --start-period=20m CMD ["crosslens-ready"]
ENTRYPOINT ["crosslens"]
CMD ["serve"]
