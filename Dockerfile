# Debian rather than Alpine: the native packages of most model runtimes need glibc.
# Without "-slim", the image has git, certificates and a compiler, which some packages need.
ARG TROUPE_NODE_IMAGE=node:22.23.2-bookworm-slim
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

FROM base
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
