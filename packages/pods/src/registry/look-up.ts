import { BelayError } from '@belay/core';
import type { ImageCommand } from '../settings.ts';
import { Answers } from './answers.ts';
import { readCommand, type Platform } from './image.ts';
import type { Login } from './logins.ts';
import type { Reference } from './reference.ts';
import { Repository } from './repository.ts';
import type { Route } from './transfer.ts';

/** All that an answer depends on. The namespace keeps tenants apart even where their logins are the same. */
export interface Question {
  readonly namespace: string | undefined;
  readonly reference: Reference;
  readonly platform: Platform;
  readonly logins: readonly Login[];
}

/** For the whole of a look-up: every login, redirect and document. */
const timeLimit = 8000;
/** A tag can be moved, so even a success is not kept for long. */
const answers = new Answers<ImageCommand>({ capacity: 512, success: 60_000, failure: 10_000 });

export function recentCommand(question: Question): Promise<ImageCommand> {
  return answers.to(question, () =>
    lookUp(question, { env: process.env, signal: AbortSignal.timeout(timeLimit) }),
  );
}

/** Tries each login in turn, as the kubelet does. Some registries hide an image rather than refuse it. */
export async function lookUp({ reference, platform, logins }: Question, route: Route): Promise<ImageCommand> {
  const failures: unknown[] = [];
  for (const login of logins.length > 0 ? logins : [undefined]) {
    try {
      return await readCommand(new Repository(reference, login, route), reference.version, platform);
    } catch (error) {
      if (BelayError.from(error).code === 'Unreachable') throw error;
      failures.push(error);
    }
  }
  // A login that got further has more to say than one that was refused.
  throw failures.find((error) => BelayError.from(error).code !== 'CredentialsFailed') ?? failures[0];
}
