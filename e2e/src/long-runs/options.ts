import { randomInt } from 'node:crypto';
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { messageOf } from '@belay/core';
import { launcher } from '../harness/paths.ts';

interface RunOptions {
  readonly count: number;
  readonly seed: number;
  /** The script that starts the Belay under test. */
  readonly launcher: string;
}

/** The options of a seeded run. Without `--seed` it gets a random one. */
export function readRunOptions(script: string, defaultCount: number): RunOptions {
  try {
    const text = { type: 'string' } as const;
    const { values } = parseArgs({ options: { count: text, seed: text, belay: text } });
    const { count = String(defaultCount), seed = String(randomInt(1_000_000)), belay = launcher } = values;
    if (!/^[1-9]\d*$/.test(count)) throw new Error(`the count '${count}' is not a whole number above 0`);
    if (!/^\d{1,15}$/.test(seed))
      throw new Error(`the seed '${seed}' is not a whole number of up to 15 digits`);
    return { count: Number(count), seed: Number(seed), launcher: resolve(belay) };
  } catch (error) {
    const usage = `Usage: npm run ${script} -- [--count N] [--seed S] [--belay PATH]`;
    process.stderr.write(`${messageOf(error)}\n${usage}\n`);
    return process.exit(2);
  }
}
