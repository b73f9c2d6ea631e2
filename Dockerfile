# Debian rather than Alpine: the native packages of most model runtimes need glibc.
# Without "-slim", the image has git, certificates and a compiler, which some packages need.
ARG TROUPE_NODE_IMAGE=node:22.23.2-bookworm-slim
ARG TROUPE_UV_IMAGE=ghcr.io/astral-sh/uv:0.12.21
FROM ${TROUPE_NODE_IMAGE} AS base
WORKDIR /opt/troupe

FROM base AS build
COPY package.json package-lock.json tsconfig.json ./
COPY packages packages
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY scripts scripts
RUN npm run build \
 && npm ci --omit=dev --ignore-scripts --no-audit --no-fund \
 && rm -r node_modules/@troupe

FROM base AS runtime
COPY --from=build /opt/troupe/node_modules node_modules
COPY --from=build /opt/troupe/dist dist
COPY package.json LICENSE ./
# A new volume takes its owner from the folder that it is mounted on.
RUN ln -s /opt/troupe/dist/troupe.js /usr/local/bin/troupe \
 && install -d -o node -g node /var/lib/troupe /home/node/.npm /models /app
ENV NODE_ENV=production TROUPE_STATE_DIR=/var/lib/troupe
USER node
WORKDIR /app
# HTTP, the admin API and gRPC
EXPOSE 8000 8265 50051
CMD ["troupe", "start", "--host", "0.0.0.0", "--admin-host", "0.0.0.0"]

# `docker build --target python` adds Python and uv, for agents that run Python models.
FROM ${TROUPE_UV_IMAGE} AS uv

FROM runtime AS python
USER root
RUN apt-get update \
 && apt-get install -y --no-install-recommends python3 ca-certificates \
 && rm -rf /var/lib/apt/lists/* \
 && install -d -o node -g node /var/cache/uv
COPY --from=uv /uv /usr/local/bin/uv
# Packages are copied, because a hard link cannot lead out of the cache's volume.
ENV UV_CACHE_DIR=/var/cache/uv/packages UV_PYTHON_INSTALL_DIR=/var/cache/uv/python UV_LINK_MODE=copy
USER node

# The last stage is the default target.
FROM runtime
