import { fields } from './fields.js';
import { file } from './file.js';
import { stream } from './stream.js';
import { table } from './table/table.js';
import { tensor } from './tensor/tensor.js';

/** Schemas for what models take and give. Each is a Standard Schema, for use in `api()`. */
export const io = { tensor, table, file, fields, stream } as const;
