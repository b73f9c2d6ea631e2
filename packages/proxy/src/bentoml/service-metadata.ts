import type { ApiManifest, IoShape, Surface } from '@troupe/protocol/control/manifest';
import { collectedShape, isTextShape, listTypeOf, replyShape } from './shapes.js';
import { WireWriter } from './wire-writer.js';
import { writeStruct } from './write-content.js';

const SERVICE = { name: 1, apis: 2, docs: 3 } as const;
const API = { name: 1, input: 2, output: 3, docs: 4 } as const;
const DESCRIPTOR = { id: 1, attributes: 2 } as const;

const JOB_DOCS =
  'Submits a job, and returns the Job as JSON. The same "idempotency-key" metadata gives the ' +
  'same job. Follow it and get its result over HTTP, as /-/openapi.json describes.';

/** `args` are those of the BentoML class that `id` names: its client builds one from them. */
interface Descriptor {
  id: string;
  args: Record<string, unknown>;
}

/** Everything that `api_name` can name. */
export function callableApis({ apis, hasCall }: Surface): ApiManifest[] {
  const hasPlainCall = hasCall && !apis.some(({ name }) => name === 'call');
  return hasPlainCall ? [...apis, { name: 'call', streams: false }] : apis;
}

export function writeServiceMetadata(application: string, surface: Surface): Buffer {
  const out = new WireWriter();
  const writeDescriptor = (field: number, { id, args }: Descriptor): void =>
    out.nested(field, () => {
      out.string(DESCRIPTOR.id, id);
      out.nested(DESCRIPTOR.attributes, () => writeStruct(out, { args }));
    });
  out.string(SERVICE.name, application);
  for (const api of callableApis(surface)) {
    const reply = replyShape(api);
    const docs = [api.description, api.job && JOB_DOCS].filter(Boolean).join('\n\n');
    out.nested(SERVICE.apis, () => {
      out.string(API.name, api.name);
      writeDescriptor(API.input, describe(api.input));
      writeDescriptor(API.output, describe(api.streams ? collectedShape(reply) : reply));
      if (docs) out.string(API.docs, docs);
    });
  }
  out.string(SERVICE.docs, `The application "${application}", served by Troupe.`);
  return out.finish();
}

function describe(shape: IoShape | undefined): Descriptor {
  const bento = (name: string, args = {}): Descriptor => ({ id: `bentoml.io.${name}`, args });
  switch (shape?.kind) {
    case 'tensor': {
      const type = shape.type && listTypeOf(shape.type);
      return bento('NumpyNdarray', { dtype: type === 'string' ? 'str' : type, shape: shape.dims });
    }
    case 'table':
      return bento('PandasDataFrame', {
        orient: 'columns',
        columns: shape.columns && Object.keys(shape.columns),
      });
    case 'file': {
      const { types = [] } = shape;
      const exactType = types.find((type) => !type.endsWith('*'));
      const isImage = types.length > 0 && types.every((type) => type.startsWith('image/'));
      if (isImage) return bento('Image', { mime_type: exactType ?? 'image/png' });
      return bento('File', { kind: 'binaryio', mime_type: exactType });
    }
    case 'fields': {
      const fields = Object.entries(shape.fields).map(([name, field]) => [name, describe(field)]);
      return bento('Multipart', Object.fromEntries(fields));
    }
    default:
      return bento(isTextShape(shape) ? 'Text' : 'JSON');
  }
}
