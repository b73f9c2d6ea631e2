// Shows a response's body: as text where it is text, and otherwise as files.
import { element } from './element.js';

const MAX_SHOWN_CHARACTERS = 200_000;

export function clearResult(result) {
  for (const link of result.querySelectorAll('a')) URL.revokeObjectURL(link.href);
  result.replaceChildren();
}

/** `isFile` offers even text as a download. Throws if the body fails before its end. */
export async function showResult(response, result, isFile) {
  const type = response.headers.get('content-type') ?? '';
  if (response.status === 204) return;
  if (!isFile && type.startsWith('multipart/form-data'))
    showForm(await response.formData(), result);
  else if (!isFile && /^text\/|json/.test(type)) await showText(response, type, result);
  else showFile(await response.blob(), result);
}

async function showText(response, type, result) {
  const view = result.appendChild(element('pre', { tabIndex: 0 }));
  const [reader, decoder] = [response.body.getReader(), new TextDecoder()];
  let text = '';
  let note = '';
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    text += decoder.decode(read.value, { stream: true });
    if (text.length > MAX_SHOWN_CHARACTERS) note = '[Only the end is shown.]\n';
    text = text.slice(-MAX_SHOWN_CHARACTERS);
    view.textContent = note + text;
    view.scrollTop = view.scrollHeight;
  }
  if (type.startsWith('text/event-stream')) throwLastError(text);
  if (note || !type.startsWith('application/json')) return;
  view.textContent = indentJson(text);
  view.scrollTop = 0;
}

/** An event stream's status is sent before it fails, so its last event tells. */
function throwLastError(events) {
  const last = events.trimEnd().split('\n\n').at(-1);
  if (!/^event: ?error$/m.test(last)) return;
  const message = /"message":("(?:[^"\\]|\\.)*")/.exec(last)?.[1];
  throw new Error(message ? JSON.parse(message) : 'It ended with an error event.');
}

/** On the text itself, because parsing it would round 64-bit integers. */
function indentJson(json) {
  let depth = 0;
  const line = () => `\n${'  '.repeat(Math.max(depth, 0))}`;
  return json.replace(/"(?:[^"\\]|\\.)*"|\[[^[\]{}"]*\]|\{\}|[[\]{},:]/g, (token) => {
    if (token.length > 1) return token[0] === '[' ? token.replaceAll(',', ', ') : token;
    if (token === ':') return ': ';
    if ('[{'.includes(token)) depth++;
    if (']}'.includes(token)) depth--;
    return ']}'.includes(token) ? line() + token : token + line();
  });
}

function showForm(form, result) {
  for (const [name, part] of form) {
    result.append(element('h4', {}, name));
    if (part instanceof File) showFile(part, result);
    else result.append(element('pre', { tabIndex: 0 }, part.slice(0, MAX_SHOWN_CHARACTERS)));
  }
}

function showFile(blob, result) {
  const src = URL.createObjectURL(blob);
  const [kind] = blob.type.split('/');
  if (kind === 'audio' || kind === 'video') result.append(element(kind, { src, controls: true }));
  else {
    // Bytes come with no type of their own, so whatever the browser can draw is an image.
    const image = element('img', { src, alt: 'The result', hidden: true });
    image.onload = () => (image.hidden = false);
    image.onerror = () => image.remove();
    result.append(image);
  }
  const download = blob.name ?? 'result';
  result.append(element('a', { href: src, download }, `Download ${blob.size} bytes`));
}
