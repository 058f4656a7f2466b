import { parseDuration } from '@belay/core';
import * as z from 'zod/mini';

/** A setting such as `10m`, in milliseconds. */
export const duration = z.pipe(
  z.string(),
  z.transform((written, { issues }) => {
    try {
      return parseDuration(written);
    } catch {
      issues.push({ code: 'custom', input: written, message: 'must be a duration, such as 10m' });
      return 0;
    }
  }),
);
