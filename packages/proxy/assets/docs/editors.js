// An editor for each kind of body. Each gives its `nodes`, the `body()` and `type()` to send, and
// the same as `curl()` arguments.
import { element, labelled } from './element.js';

export function shellQuote(text) {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

export function editorFor(mediaType, media, schemas) {
  const schema = schemas.resolve(media.schema);
  if (mediaType === 'multipart/form-data') return formEditor(schema, media.encoding, schemas);
  if (schema.format === 'binary') return rawEditor(mediaType);
  return rawEditor(mediaType, media.example ?? formatSample(schemas.sample(schema)));
}

/** Lists of plain values stay on one line, so that a tensor reads as rows. */
function formatSample(value) {
  const joined = (list) => list.replace(/,\n\s*/g, ', ').replace(/\n\s*/g, '');
  return JSON.stringify(value, null, 2).replace(/\[\n[^[\]{}]*\]/g, joined);
}

function textArea(value) {
  const rows = Math.min(14, value.split('\n').length + 2);
  return element('textarea', { value, rows, spellcheck: false });
}

/** Typed text, or a file in its place. With no `sample`, only a file. */
function rawEditor(mediaType, sample) {
  const text = sample === undefined ? undefined : textArea(sample);
  const picker = element('input', { type: 'file', required: !text });
  const file = () => picker.files[0];
  const type = () => file()?.type || (text ? mediaType : 'application/octet-stream');
  const data = () => (file() || !text ? `@${file()?.name ?? 'FILE'}` : text.value);
  return {
    nodes: text
      ? [labelled('Body', text), labelled('Or send a file', picker)]
      : [labelled('File', picker)],
    body: () => file() ?? text.value,
    type,
    curl: () => [
      `-H ${shellQuote(`content-type: ${type()}`)}`,
      `--data-binary ${shellQuote(data())}`,
    ],
  };
}

function formEditor(schema, encoding, schemas) {
  const parts = Object.entries(schema.properties).map(([name, field]) => {
    const isFile = field.format === 'binary';
    const sample = isFile ? undefined : schemas.sample(field);
    const value = typeof sample === 'string' ? sample : JSON.stringify(sample);
    const text = isFile ? undefined : element('input', { value });
    const takesFile = isFile || Object.hasOwn(encoding, name);
    const picker = takesFile ? element('input', { type: 'file', required: isFile }) : undefined;
    return { name, text, picker };
  });
  const filled = () =>
    parts.map(({ name, text, picker }) => [name, picker?.files[0] ?? text?.value]);
  return {
    nodes: parts.flatMap(({ name, text, picker }) => [
      text && labelled(name, text),
      picker && labelled(text ? `Or ${name} from a file` : name, picker),
    ]),
    body() {
      const form = new FormData();
      for (const [name, value] of filled()) form.append(name, value);
      return form;
    },
    // The browser sets it, with the boundary.
    type: () => undefined,
    curl: () =>
      filled().map(([name, value]) =>
        typeof value === 'string'
          ? `--form-string ${shellQuote(`${name}=${value}`)}`
          : `-F ${shellQuote(`${name}=@${value?.name ?? 'FILE'}`)}`,
      ),
  };
}
