# The packages bring their own CUDA libraries, and the NVIDIA runtime brings the driver.
ARG BASE=mambaorg/micromamba:2-debian12-slim
FROM ${BASE}
USER root

RUN apt-get update \
 && apt-get install -y --no-install-recommends tzdata \
      tesseract-ocr tesseract-ocr-script-arab tesseract-ocr-script-cyrl \
      tesseract-ocr-script-grek tesseract-ocr-script-hang tesseract-ocr-vie \
 && rm -rf /var/lib/apt/lists/*

# detectron2 brings the torch that it was compiled for. Empty leaves it out, and takes PyPI's torch.
ARG DETECTRON2=detectron2=0.6=cuda*
# No GPU is visible during a build, so the solver is told which CUDA to expect.
RUN CONDA_OVERRIDE_CUDA=12.9 micromamba create -y -p /opt/env -c conda-forge python=3.12 pip \
      ${DETECTRON2:+"$DETECTRON2" "pytorch>=2.10,<2.15" torchvision} \
 && micromamba clean -y --all --force-pkgs-dirs
ENV PATH=/opt/env/bin:$PATH PIP_NO_CACHE_DIR=1 NVIDIA_DRIVER_CAPABILITIES=compute,utility

# The source comes later, so that a change to it doesn't install these again.
ARG EXTRAS=
COPY pyproject.toml constraints.txt /src/
COPY scripts/install.py /src/scripts/
RUN python /src/scripts/install.py --only-dependencies --compile \
      --gpu usual $(echo "$EXTRAS" | tr '[],' '   ')

COPY . /src
RUN sh /src/docker/finish.sh

USER crosslens
ENV CROSSLENS_HOST=0.0.0.0 CROSSLENS_DATA_DIR=/data HF_HOME=/models
VOLUME /data /models
EXPOSE 8000
HEALTHCHECK --interval=15s --start-period=20m CMD ["crosslens-ready"]
ENTRYPOINT ["crosslens"]
CMD ["serve"]
