// The named pipes that the companion shares with a step's container. That container may replace any of them, so only a
// pipe is ever opened: a link could lead to this container's Secrets.
import { closeSync, constants, fstatSync, openSync } from 'node:fs';
import { Socket } from 'node:net';
import { BelayError } from '@belay/core';

function open(path: string, flags: number): number {
  const descriptor = openSync(path, flags | constants.O_NONBLOCK | constants.O_NOFOLLOW);
  if (fstatSync(descriptor).isFIFO()) return descriptor;
  closeSync(descriptor);
  throw new BelayError('UnexpectedReply', `the step has replaced ${path}`, {
    remedy: 'Leave that folder alone.',
  });
}

/** Ends once a writer has come and gone. */
export function readPipe(path: string): Socket {
  return new Socket({ fd: open(path, constants.O_RDONLY), readable: true, writable: false });
}

/** Does not wait for a reader. */
export function writePipe(path: string): Socket {
  return new Socket({ fd: open(path, constants.O_RDWR), readable: false, writable: true });
}
