// An editor for each kind of body. Each gives its `nodes`, its file `pickers`, the `body()` and
// `type()` to send, and the same as `curl()` arguments.
import { element, labelled } from './element.js';
import { FilePicker } from './file-picker.js';

export function shellQuote(text) {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

export function editorFor(mediaType, requestBody, schemas) {
  const media = requestBody.content[mediaType];
  const schema = schemas.resolve(media.schema);
  if (requestBody['x-stream']) return streamEditor(mediaType, schema, schemas);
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
  return element('textarea', { value, rows, spellcheck: false, autocapitalize: 'off' });
}

/** Typed text, or a file in its place. With no `sample`, only a file. */
function rawEditor(mediaType, sample) {
  const text = sample === undefined ? undefined : textArea(sample);
  const picker = new FilePicker(text, (file) => `${file.name} as ${type()}`);
  function type() {
    if (!text) return picker.file?.type || 'application/octet-stream';
    // A field with no schema is listed as JSON, but takes any file.
    return (mediaType === 'application/json' && picker.file?.type) || mediaType;
  }
  function data() {
    if (picker.file || !text) return `--data-binary ${shellQuote(`@${nameOf(picker.file)}`)}`;
    // After `--data-binary`, an @ would name a file.
    return `--data-${text.value.startsWith('@') ? 'raw' : 'binary'} ${shellQuote(text.value)}`;
  }
  return {
    nodes: text
      ? [labelled('Body', text), labelled('Or send a file', picker.input), picker.remover]
      : [labelled('File', picker.input)],
    pickers: [picker],
    body: () => picker.file ?? text.value,
    type,
    curl: () => [data()],
  };
}

function streamEditor(mediaType, item, schemas) {
  const line = () => `${JSON.stringify(schemas.sample(item))}\n`;
  const editor = rawEditor(mediaType, item.format === 'binary' ? undefined : line().repeat(2));
  const [picker] = editor.pickers;
  const sendsFile = () => picker.file || picker.input.required;
  // `--data-binary` would read all of the file into memory first.
  const upload = () => [`-X POST -T ${shellQuote(nameOf(picker.file))}`];
  return { ...editor, curl: () => (sendsFile() ? upload() : editor.curl()) };
}

function formEditor(schema, encoding, schemas) {
  const parts = Object.entries(schema.properties).map(([name, field]) => {
    const isFile = field.format === 'binary';
    const sample = isFile ? undefined : schemas.sample(field);
    const value = typeof sample === 'string' ? sample : JSON.stringify(sample);
    const text = isFile ? undefined : element('input', { value, autocapitalize: 'off' });
    const picker = isFile || Object.hasOwn(encoding, name) ? new FilePicker(text) : undefined;
    return { name, text, picker };
  });
  // An optional part that was emptied is left out.
  const filled = () =>
    parts
      .map(({ name, text, picker }) => [name, picker?.file ?? text?.value])
      .filter(([name, value]) => value !== '' || schema.required.includes(name));
  return {
    nodes: parts.flatMap(({ name, text, picker }) => [
      text && labelled(name, text),
      picker && labelled(text ? `Or ${name} from a file` : name, picker.input),
      picker?.remover,
    ]),
    pickers: parts.flatMap(({ picker }) => picker ?? []),
    body() {
      const form = new FormData();
      for (const [name, value] of filled()) form.append(name, value);
      return form;
    },
    // The browser sets it, with the boundary.
    type: () => undefined,
    curl: () =>
      filled().map(([name, value]) => {
        if (typeof value === 'string') return `--form-string ${shellQuote(`${name}=${value}`)}`;
        const type = value?.type ? `;type=${value.type}` : '';
        return `-F ${shellQuote(`${name}=@${JSON.stringify(nameOf(value))}${type}`)}`;
      }),
  };
}

function nameOf(file) {
  return file?.name ?? 'FILE';
}
