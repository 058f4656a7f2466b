import * as z from 'zod/mini';
import { text } from '../../spec/fields.ts';
import { containerFields } from '../../spec/pod-schema.ts';

export const container = z.strictObject(containerFields);
export const script = z.strictObject({ ...containerFields, source: text });
