# From the repository's root:
#   docker build -f docker/Dockerfile -t diarize .
#   docker build -f docker/Dockerfile -t diarize:cuda --build-arg DEVICE=cuda .
ARG DEVICE=cpu

FROM python:3.11.14-slim-bookworm@sha256:65a93d69fa75478d554f4ad27c85c1e69fa184956261b4301ebaf6dbb0a3543d AS base

# torch and torchaudio come from one index: PyPI's torchaudio does not import beside a CPU torch.
FROM base AS cpu
ENV TORCH_INDEX=https://download.pytorch.org/whl/cpu

# PyPI's torch brings the CUDA libraries, and the NVIDIA Container Toolkit brings the driver.
FROM base AS cuda
ENV TORCH_INDEX=https://pypi.org/simple \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility

FROM ${DEVICE}
RUN python -m venv /opt/diarize \
    && /opt/diarize/bin/pip install --no-cache-dir --index-url "$TORCH_INDEX" \
        torch==2.14.1 "torchaudio==2.11.*"
COPY . /source
RUN /opt/diarize/bin/pip install --no-cache-dir "/source[onnx]" && rm -r /source

# With --user the uid has no account and no home, so all that is written needs a place open to any.
RUN useradd --uid 1000 --no-create-home --home-dir /tmp diarize \
    && install -d -m 1777 /models /data
ENV PATH=/opt/diarize/bin:$PATH \
    HOME=/tmp \
    USER=diarize \
    HF_HOME=/models/huggingface \
    NUMBA_CACHE_DIR=/models/numba

USER 1000
VOLUME /models
WORKDIR /data
ENTRYPOINT ["diarize"]
CMD ["--help"]
