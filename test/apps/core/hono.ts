import { Hono } from 'hono';
import { api, context, deployment } from 'troupe-serve';

const app = new Hono()
  .get('/redirect', (c) => c.redirect(c.req.query('to')!))
  .get('/redirect-absolute', (c) => c.redirect(new URL('/landing', c.req.url).href))
  .get('/redirect-aware', (c) => c.redirect(`${context().rootPath}/landing`))
  .get('/users/:id', (c) => c.json({ id: c.req.param('id'), tags: c.req.queries('tag') }))
  .put('/form', async (c) => c.json(await c.req.parseBody(), 201))
  .get('/missing', (c) => c.text('Hono has no such page', 404))
  .all('*', (c) =>
    c.json({
      method: c.req.method,
      path: c.req.path,
      rootPath: context().rootPath,
      forwardedPrefix: c.req.header('x-forwarded-prefix'),
    }),
  );

class Site {
  fetch = app.fetch;
  ping = api(() => 'pong');
}

export default deployment(Site).bind();
