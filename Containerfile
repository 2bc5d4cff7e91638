# The image for Kubernetes and other container engines, on x86-64 or Arm:
#     docker build --file Containerfile --tag gpucert .
# BASE is any Debian or Ubuntu with Python 3.10 or later on offer. The driver's libraries come from the node.
ARG BASE=ubuntu:24.04
FROM ${BASE}

# RDMA for NCCL, and the readers of the BMC and the disks.
ARG PACKAGES="ibverbs-providers ipmitool smartmontools"
RUN apt-get -qq update \
    && DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends python3-venv ${PACKAGES} \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb

# cuda12 for drivers before 580; empty for nodes with no GPU.
ARG EXTRA=cuda13
COPY pyproject.toml README.md LICENSE /src/
COPY baselines /src/baselines
COPY suites /src/suites
COPY pytest_gpucert /src/pytest_gpucert
RUN /usr/bin/python3 -m venv /opt/gpucert \
    && /opt/gpucert/bin/pip install --quiet --no-cache-dir "/src${EXTRA:+[$EXTRA]}"

# Any user can run it: CuPy's cache and the record go under /tmp.
ENV PATH=/opt/gpucert/bin:${PATH} HOME=/tmp NVIDIA_DRIVER_CAPABILITIES=compute,utility
WORKDIR /tmp
CMD ["pytest", "--gpucert-baseline=auto"]
