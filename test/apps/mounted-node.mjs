// The same routes in Express, Fastify and Koa, and a few that only a bare listener can show.
import { createHash } from 'node:crypto';
import { subscribe } from 'node:diagnostics_channel';
import { Readable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import express from 'express';
import Fastify from 'fastify';
import Koa from 'koa';
import { api, context, deployment, ServeError } from 'troupe-serve';
import { fromNode } from 'troupe-serve/node';

const COOKIES = ['a=1; Expires=Wed, 21 Oct 2099 07:28:00 GMT', 'b=2; HttpOnly'];
const MEGABYTE = 1024 * 1024;

/** What became of each request, by its id. */
const seen = {};

function watch(response) {
  const record = { chunks: 0, finished: false };
  seen[context().requestId] = record;
  response.on('finish', () => Object.assign(record, { finished: true }));
  response.on('close', () => Object.assign(record, { closedIn: context().requestId }));
}

function endless() {
  const record = seen[context().requestId];
  return new Readable({
    read() {
      record.chunks++;
      this.push(Buffer.alloc(MEGABYTE));
    },
  });
}

async function digest(stream) {
  const hash = createHash('sha256');
  for await (const chunk of stream) hash.update(chunk);
  return hash.digest('hex');
}

async function breakOff(response) {
  response.writeHead(200);
  response.write('begun');
  await new Promise((resolve) => Object.assign(seen[context().requestId], { resolve }));
  response.destroy();
}

function view({ ip, protocol, url, headers }, body) {
  return { ip, protocol, url, cookie: headers.cookie, body, requestId: context().requestId };
}

function expressApp() {
  return express()
    .post('/view', express.json(), (req, res) => res.json(view(req, req.body)))
    .put('/digest', async (req, res) => res.send(await digest(req)))
    .get('/login', (_, res) => res.append('set-cookie', COOKIES).redirect('/home?from=login'))
    .get('/text', (_, res) => res.send('Grüezi'))
    .get('/file', (_, res) => res.sendFile(fileURLToPath(import.meta.url), { dotfiles: 'allow' }))
    .get('/endless', (_, res) => endless().pipe(res))
    .get('/broken', (_, res) => breakOff(res))
    .get('/silent', () => {});
}

function fastifyApp() {
  return Fastify().register(async (app) => {
    app.addContentTypeParser('application/octet-stream', (_, payload) => digest(payload));
    app
      .post('/view', (request) => view(request, request.body))
      .put('/digest', (request) => request.body)
      .get('/login', (_, reply) => reply.header('set-cookie', COOKIES).redirect('/home?from=login'))
      .get('/text', () => 'Grüezi')
      .get('/endless', endless)
      .get('/broken', (_, reply) => breakOff(reply.hijack().raw))
      .get('/silent', () => {});
  });
}

function koaApp() {
  const routes = {
    '/view': async (ctx) => view(ctx.request, await new Response(ctx.req).json()),
    '/digest': (ctx) => digest(ctx.req),
    '/login': (ctx) => {
      ctx.set('set-cookie', COOKIES);
      ctx.redirect('/home?from=login');
    },
    '/text': () => 'Grüezi',
    '/endless': endless,
    '/broken': (ctx) => breakOff(ctx.res),
    '/silent': () => new Promise(() => {}),
  };
  return new Koa().use(async (ctx) => {
    const body = await routes[ctx.path]?.(ctx);
    if (body) ctx.body = body;
  });
}

function bare(request, response) {
  request.setTimeout(0).socket.setNoDelay().setKeepAlive(true);
  if (request.url === '/refuse') throw new ServeError(403, 'Not you.');
  if (request.url === '/drop') response.destroy();
  else response.writeHead(Number(request.url.slice(1))).end();
}

const mounted = {
  express: fromNode(expressApp()),
  fastify: fromNode(fastifyApp()),
  koa: fromNode(koaApp()),
  bare: fromNode(bare),
};

// Every response is watched, whichever framework makes it.
subscribe('http.server.request.start', ({ response }) => watch(response));

class Site {
  seen = api(({ id }) => seen[id] ?? {});
  breakOff = api(({ id }) => seen[id].resolve());
  fetch = (request) => mounted[request.headers.get('x-framework')](request);
}

export default deployment(Site).bind();
