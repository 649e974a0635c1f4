# The packages bring their own CUDA libraries, and the NVIDIA runtime brings the driver.
ARG BASE=mambaorg/micromamba:2-debian12-slim
FROM ${BASE}
USER root

# No GPU is visible during a build, so the solver is told which CUDA to expect.
RUN CONDA_OVERRIDE_CUDA=12.9 micromamba create -y -p /opt/env -c conda-forge \
      python=3.12 pip 'detectron2=0.6=cuda*' torchvision \
 && micromamba clean -y --all --force-pkgs-dirs
ENV PATH=/opt/env/bin:$PATH NVIDIA_DRIVER_CAPABILITIES=compute,utility

ARG EXTRAS=
COPY . /src
RUN pip install --no-cache-dir "/src$EXTRAS" && sh /src/docker/finish.sh

USER crosslens
ENV CROSSLENS_HOST=0.0.0.0 CROSSLENS_DATA_DIR=/data HF_HOME=/models
VOLUME /data /models
EXPOSE 8000
HEALTHCHECK --interval=15s --start-period=20m CMD ["crosslens-ready"]
ENTRYPOINT ["crosslens"]
CMD ["serve"]
