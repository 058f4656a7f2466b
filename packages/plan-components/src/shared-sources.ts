import { SharedInputs, type HelmCluster } from '@belay/helm-recovery';
import { ValuesCommands } from './values-commands.ts';

/** What a plan's components are loaded from for several clusters: each chart and file is read once, and each command runs once. */
export class SharedSources {
  readonly inputs: SharedInputs;
  readonly commands: ValuesCommands;

  /** The copies last until `holder` is closed. */
  constructor(holder: HelmCluster, folder: string) {
    this.inputs = new SharedInputs(holder);
    this.commands = new ValuesCommands(folder);
  }
}
