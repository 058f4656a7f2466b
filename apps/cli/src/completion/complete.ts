import type { Command } from 'commander';
import { candidatesFor, type NameLister } from './candidates.ts';

/** A cluster that does not answer must not hold up the shell. */
const limitMilliseconds = 2000;

/** Prints what the last word may become. It never fails. */
export async function complete(program: Command, words: readonly string[]): Promise<void> {
  const listNames: NameLister = async (kind, options) => {
    const { namesInCluster } = await import('./names.ts');
    return namesInCluster(kind, options, AbortSignal.timeout(limitMilliseconds)).catch(() => []);
  };
  const candidates = await candidatesFor(program, words, listNames);
  process.stdout.write(candidates.map(({ word, description = '' }) => `${word}\t${description}\n`).join(''));
}
