import express, { type Express } from 'express';
import type { Handle } from 'troupe-serve';
import type { Notebook } from './notebook.js';

/** An ordinary Express application. The ingress's middleware has run before any of its routes. */
export function fileRoutes(notebook: () => Handle<Notebook>): Express {
  const app = express();

  app.get('/export.txt', async (_request, response) => {
    const notes = await notebook().list();
    response.attachment('notes.txt').send(notes.map(({ text }) => `${text}\n`).join(''));
  });

  app.get('/tags/:tag', async (request, response) => {
    response.json(await notebook().list(request.params.tag));
  });

  return app;
}
