import { element, reveal } from './element.js';
import { endpointView } from './endpoint.js';
import { urlOf } from './exchange.js';
import { Schemas } from './schemas.js';

const RELOAD_MS = 500;

const main = document.querySelector('main');
const nav = document.querySelector('nav');
const notice = document.querySelector('.notice');
const documentUrl = urlOf('/-/openapi.json');
/** By path. They are kept, so that what was typed survives a look at another endpoint. */
const views = new Map();

function showApi(openApi) {
  const schemas = new Schemas(openApi);
  document.title = `${openApi.info.title} API`;
  document.querySelector('h1').textContent = document.title;
  const endpoints = Object.entries(openApi.paths)
    .filter(([, { post }]) => post)
    .map(([path, { post }]) => ({ path, post, link: element('a', { href: `#${path}` }, path) }));
  nav.replaceChildren();
  for (const { name, description } of openApi.tags) {
    const links = endpoints.filter(({ post }) => post.tags[0] === name).map(({ link }) => link);
    nav.append(element('h3', {}, name), element('small', {}, description), ...links);
  }
  if (endpoints.length === 0) {
    const hint = 'Give the ingress an api(...) field or a call method, and reload this page.';
    return main.replaceChildren(element('h2', {}, 'No endpoints yet'), element('p', {}, hint));
  }
  function showChosen() {
    const chosen = endpoints.find(({ link }) => link.hash === location.hash) ?? endpoints[0];
    for (const { link } of endpoints) link.ariaCurrent = String(link === chosen.link);
    const { path, post } = chosen;
    if (!views.has(path)) views.set(path, endpointView(path, post, schemas));
    if (!views.get(path).isConnected) main.replaceChildren(views.get(path));
  }
  window.onhashchange = () => {
    showChosen();
    reveal(main);
  };
  // A link to the endpoint that is already chosen changes no hash.
  nav.onclick = ({ target }) => {
    if (target.hash === location.hash) reveal(main);
  };
  showChosen();
}

let shownVersion;

/** Shows what the proxy serves now. Resolves to what is still awaited, if anything is. */
async function load() {
  const response = await fetch(documentUrl, { cache: 'no-store' });
  if (!response.ok) throw new Error(`openapi.json answered ${response.status}.`);
  const openApi = await response.json();
  if (openApi.tags.length === 0) return 'No application has started yet. This page waits for one.';
  if (openApi.info.version !== shownVersion) showApi(openApi);
  shownVersion = openApi.info.version;
  const starting = openApi.tags.filter((tag) => tag['x-starting']).map(({ name }) => name);
  return starting.length > 0 ? `Still starting: ${starting.join(', ')}. Requests to it wait.` : '';
}

document.querySelector('.document').href = documentUrl;
for (;;) {
  const awaited = await load().catch((error) => `The API could not be loaded: ${error.message}`);
  // A screen reader would read out each poll.
  if (notice.textContent !== awaited) notice.textContent = awaited;
  if (!awaited) break;
  await new Promise((resolve) => setTimeout(resolve, RELOAD_MS));
}
