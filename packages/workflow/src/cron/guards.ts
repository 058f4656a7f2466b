import { BelayError, type JsonObject } from '@belay/core';
import type { Ledger } from './ledger.ts';

export interface Facts {
  readonly cron: JsonObject;
  readonly ledger: Ledger;
  readonly now: number;
}

function refuse(_text: string, _facts?: Facts): never {
  throw new BelayError('InvalidWorkflow', 'is not supported by Belay', { remedy: 'Remove it.' });
}

export { refuse as checkStop, refuse as checkWhen, refuse as shouldRun, refuse as shouldStop };
