import { createHash } from 'node:crypto';
import { helmMajors, type HelmMajor } from '../../harness/helm.ts';

export const victims = ['helm', 'belay', 'api-server'] as const;

export const operations = ['upgrade', 'install'] as const;

export interface Fault {
  readonly index: number;
  readonly operation: (typeof operations)[number];
  /** Without Belay, killing `belay` means killing the command that was run: Helm. */
  readonly victim: (typeof victims)[number];
  readonly helm: HelmMajor;
  /** The whole command, or only its part from Helm's first write on. */
  readonly span: 'command' | 'writes';
  /** How far into that span, from 0 to 1. */
  readonly moment: number;
  /** Milliseconds before a killed API server is started again. */
  readonly outage: number;
}

const longestOutage = 2000;

/** Cycles through every victim, Helm and operation. The seed decides the moments; a larger count only adds faults. */
export function planFaults(seed: string, count: number): Fault[] {
  const kinds = operations.flatMap((operation) =>
    helmMajors.flatMap((helm) => victims.map((victim) => ({ operation, victim, helm }))),
  );
  return Array.from({ length: Math.ceil(count / kinds.length) }, () => kinds)
    .flat()
    .slice(0, count)
    .map((kind, index) => {
      const bytes = createHash('sha256').update(`${seed}/${index}`).digest();
      const [moment, outage] = [bytes.readUInt32BE(0) / 2 ** 32, bytes.readUInt32BE(4) / 2 ** 32];
      // Most of a command passes before anything is written, when a fault can do little harm.
      const span = bytes.readUInt8(8) % 4 === 0 ? 'command' : 'writes';
      return { ...kind, index, span, moment, outage: outage * longestOutage };
    });
}
