FROM python:3.12-slim AS build
WORKDIR /src
COPY pyproject.toml constraints.txt README.md ./
COPY app app
COPY blockfit blockfit
COPY migrations migrations
COPY worker worker
RUN python -m venv /opt/blockfit \
    && /opt/blockfit/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.12-slim
# For labels in scripts that Matplotlib's own font lacks.
RUN apt-get update && apt-get install --yes --no-install-recommends fonts-noto-core fonts-noto-cjk \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --create-home blockfit && install -d -o blockfit -m 700 /data /cache
COPY --from=build /opt/blockfit /opt/blockfit
# Kernels are compiled for the processor they run on, so that is left to the first start, and /cache keeps them.
ENV PATH=/opt/blockfit/bin:$PATH \
    BLOCKFIT_HOST=0.0.0.0 \
    BLOCKFIT_DATA_DIR=/data \
    BLOCKFIT_CACHE_DIR=/cache
USER blockfit
WORKDIR /home/blockfit
VOLUME ["/data", "/cache"]
EXPOSE 8000
HEALTHCHECK --start-period=30s --interval=15s --timeout=10s \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/healthz', timeout=5)"]
CMD ["blockfit", "serve"]
