# Troupe's image with an application's npm packages built in, so that agents install nothing.
# The context is the application's folder. See docs/kubernetes.md.
ARG TROUPE_IMAGE=troupe

FROM ${TROUPE_IMAGE} AS packages
WORKDIR /app
# .npmrc may hold a token, and stays in this stage.
COPY --chown=node:node package.json package-lock.json .npmrc* ./
# Troupe is in the image already, and its tarball or folder is not in the context. `npm ci` refuses
# a lockfile that lists more than package.json; this takes the locked versions of the rest.
RUN npm pkg delete dependencies.troupe-serve devDependencies scripts \
 && npm install --no-save --no-audit --no-fund \
 && mkdir -p node_modules

FROM ${TROUPE_IMAGE}
# An agent looks in the folders above its own, /opt/troupe, for a release's lockfile.
COPY --from=packages /app/node_modules /opt/node_modules
COPY package.json package-lock.json /opt/
