import { join } from 'node:path';
import { installPackages } from '@belay/sandbox';

const packages = {
  'age-keygen': 'age=1.3.1',
  argo: 'argo-cli=4.0.4',
  helmfile: 'helmfile=1.5.2',
  jq: 'jq=1.8.2',
  kubectl: 'kubernetes-client=1.34.3',
  minio: 'minio-server=2025.01.20.14.49.07',
  sops: 'go-sops=3.13.1',
} as const;

/** The path of a program from conda-forge, which is installed on first use. */
export async function installed(program: keyof typeof packages): Promise<string> {
  const onProgress = (message: string): void => void process.stderr.write(`${message}\n`);
  return join(await installPackages([packages[program]], { onProgress }), program);
}
