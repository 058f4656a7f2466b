import { parseDuration } from '@belay/core';
import * as z from 'zod/mini';

const notDuration = 'must be a duration, such as 10m';

/** A setting such as `10m`, in milliseconds. */
export const duration = z.pipe(
  z.string(notDuration),
  z.transform((written, { issues }) => {
    try {
      return parseDuration(written);
    } catch {
      issues.push({ code: 'custom', input: written, message: notDuration });
      return 0;
    }
  }),
);
