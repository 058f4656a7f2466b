import type { HelmCluster } from '../cluster/helm-cluster.ts';
import { formatFlag } from '../helm/arguments.ts';
import { pinChart, type PinnedChart } from './chart.ts';
import type { Credentials } from './download.ts';
import type { InputContext } from './input-context.ts';

/** Gives several upgrades the same charts and values files. Each is read once, whatever becomes of its source later. */
export class SharedInputs {
  readonly #holder: HelmCluster;
  readonly #charts = new Map<string, Promise<PinnedChart>>();
  readonly #files = new Map<string, Promise<Buffer>>();

  /** The copies last until `holder` is closed. Nothing is sent to that cluster. */
  constructor(holder: HelmCluster) {
    this.#holder = holder;
  }

  /** @internal */
  chart(context: InputContext, chart: string, credentials: Credentials | undefined): Promise<PinnedChart> {
    const { folder, flags } = context;
    const source = [folder, chart, flags.for('fetch').map(formatFlag), flags.isOn('dependency-update')];
    return once(this.#charts, JSON.stringify([...source, credentials]), async () => {
      const helm = await this.#holder.helm();
      return pinChart(
        { flags, folder, helm, scratch: await helm.scratch(), signal: undefined },
        chart,
        credentials,
      );
    });
  }

  /** @internal */
  file({ folder }: InputContext, source: string, read: () => Promise<Buffer>): Promise<Buffer> {
    return once(this.#files, JSON.stringify([folder, source]), read);
  }
}

function once<T>(known: Map<string, T>, key: string, make: () => T): T {
  const value = known.get(key) ?? make();
  known.set(key, value);
  return value;
}
