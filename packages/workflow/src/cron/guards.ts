import { BelayError, type JsonObject } from '@belay/core';
import type { Ledger } from './ledger.ts';

/** What the `cronworkflow.*` variables and `now()` are made of. */
export interface Facts {
  readonly cron: JsonObject;
  readonly ledger: Ledger;
  readonly now: number;
}

type Check = (text: string) => void;
type Guard = (text: string, facts: Facts) => boolean;

/** `when` and `stopStrategy` need Argo's expression languages. Ignoring either would make runs that were not wanted. */
function refuse(): never {
  throw new BelayError('InvalidWorkflow', 'is not supported by Belay', { remedy: 'Remove it.' });
}

export const checkWhen: Check = refuse;
export const checkStop: Check = refuse;
export const shouldRun: Guard = refuse;
export const shouldStop: Guard = refuse;
