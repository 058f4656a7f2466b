import type { Json } from '@belay/core';
import * as z from 'zod/mini';
import { map } from '../../spec/fields.ts';

/** Other plugins pass the schema, so that the check can refuse them by name. */
export const plugin = z.catchall(z.object({ helm: z.optional(map) }), z.optional(z.custom<Json>()));
