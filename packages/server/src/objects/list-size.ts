import { HttpError } from '../http/errors.ts';
import { limits } from '../limits.ts';

export function checkListSize(bytes: number): void {
  if (bytes <= limits.listBytes) return;
  throw new HttpError(
    413,
    `the list is larger than the limit of ${limits.listBytes} bytes`,
    'Ask for fewer with listOptions.limit, or for less with fields.',
  );
}
