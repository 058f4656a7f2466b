import { didYouMean, errorAt, parseDuration, problemFrom, type FieldPath, type Problem } from '@belay/core';
import { parseValuePath } from '@belay/helm-recovery';
import { readAddress, readWorkloadName } from './notation.ts';
import type { AuthorityEntry, CertificateEntry, NodeEntry, Pki, PlaceEntry } from './schema.ts';

/** The problems in a plan's authorities and certificates that can be found without reading another file. */
export function checkPki(pki: Pki): Problem[] {
  const check = new PkiCheck(pki);
  pki.authorities.forEach((entry, index) => check.authority(entry, ['authorities', index]));
  pki.certificates.forEach((entry, index) => check.certificate(entry, ['certificates', index]));
  for (const role of ['signers', 'verifiers'] as const)
    pki.serviceAccountKey?.[role].forEach((entry, index) =>
      check.key(entry, ['serviceAccountKey', role, index]),
    );
  pki.controlPlaneNodes?.forEach((entry, index) => check.node(entry, ['controlPlaneNodes', index]));
  return check.problems;
}

class PkiCheck {
  readonly problems: Problem[] = [];
  readonly #authorities: readonly string[];
  /** The entry that has claimed each name, value and file. */
  readonly #owners = new Map<string, string>();

  constructor({ authorities }: Pki) {
    this.#authorities = authorities.map(({ name }) => name);
  }

  authority(entry: AuthorityEntry, path: FieldPath): void {
    const owner = `the authority '${entry.name}'`;
    this.#common(entry, path, owner);
    entry.trustedBy?.forEach(({ kubeconfig, file, component, value }, index) => {
      const at = [...path, 'trustedBy', index];
      if ([kubeconfig, file, component ?? value].filter((given) => given !== undefined).length !== 1)
        this.#fail(at, 'needs exactly one of: kubeconfig, file, or component and value');
      else if (component ?? value) this.#values(at, component, { value });
    });
    entry.signers?.forEach(({ component, certValue, keyValue }, index) => {
      const values = keyValue === undefined ? { certValue } : { certValue, keyValue };
      this.#values([...path, 'signers', index], component, values, owner);
    });
  }

  certificate(entry: CertificateEntry, path: FieldPath): void {
    const { name, authority, component, certValue, keyValue, certFile, keyFile } = entry;
    const owner = `the certificate '${name}'`;
    this.#common(entry, path, owner);
    this.#knownAuthority([...path, 'authority'], authority);
    if (component ?? certValue ?? keyValue) this.#values(path, component, { certValue, keyValue }, owner);
    else if (!certFile && !keyFile)
      this.#fail(path, 'needs component, certValue and keyValue, or certFile and keyFile');
    if (!certFile !== !keyFile) this.#fail(path, 'needs both certFile and keyFile');
    entry.servedAt?.forEach((address, index) => {
      if (readAddress(address) === undefined)
        this.#fail(
          [...path, 'servedAt', index],
          `'${address}' is not HOST:PORT or service/NAMESPACE/NAME:PORT`,
        );
    });
    entry.names?.forEach((host, index) => {
      if (!/^[\x21-\x7e]+$/.test(host))
        this.#fail([...path, 'names', index], `'${host}' is not a DNS name, an IP address or a URI in ASCII`);
    });
    if (entry.subject !== undefined && !/^(CN|OU?|C|L|ST|DC)=./.test(entry.subject))
      this.#fail([...path, 'subject'], "must be written like 'CN=admin,O=system:masters'");
  }

  key({ file, component, value }: PlaceEntry, path: FieldPath): void {
    const owner = 'the service-account key';
    if ((file === undefined) === ((component ?? value) === undefined))
      this.#fail(path, 'needs exactly one of: file, or component and value');
    else if (file === undefined) this.#values(path, component, { value }, owner);
    else this.#claimFile([...path, 'file'], file, owner);
  }

  node({ name, folder }: NodeEntry, path: FieldPath): void {
    const owner = `the node '${name}'`;
    this.#name(path, owner);
    this.#claimFile([...path, 'folder'], folder, owner);
  }

  #name(path: FieldPath, owner: string): void {
    if (this.#owners.has(owner))
      this.#fail([...path, 'name'], `${owner} is listed twice. Rename or remove one.`);
    this.#owners.set(owner, owner);
  }

  #common(entry: AuthorityEntry | CertificateEntry, path: FieldPath, owner: string): void {
    this.#name(path, owner);
    for (const field of ['certFile', 'keyFile'] as const)
      this.#claimFile([...path, field], entry[field], owner);
    try {
      if (entry.validity !== undefined && parseDuration(entry.validity, { days: true }) < 1000)
        this.#fail([...path, 'validity'], 'must be at least 1s');
    } catch (error) {
      this.problems.push(problemFrom([...path, 'validity'], error));
    }
    entry.restart?.forEach((workload, index) => {
      if (readWorkloadName(workload) === undefined) {
        const message = `'${workload}' is not NAMESPACE/KIND/NAME, where KIND is deployment, daemonset or statefulset`;
        this.#fail([...path, 'restart', index], message);
      }
    });
  }

  /** A bundle has no `owner`, since several authorities may share one. */
  #values(
    path: FieldPath,
    component: string | undefined,
    values: Record<string, string | undefined>,
    owner?: string,
  ): void {
    if (component === undefined) this.#fail([...path, 'component'], 'is required');
    for (const [field, value] of Object.entries(values)) {
      if (value === undefined) this.#fail([...path, field], 'is required');
      else if (parseValuePath(value) === undefined)
        this.#fail(
          [...path, field],
          "must be keys joined by dots, such as tls.crt. Write '\\.' for a dot in a key.",
        );
      else if (owner !== undefined) this.#claim([...path, field], `value ${component} ${value}`, owner);
    }
  }

  #claimFile(path: FieldPath, file: string | undefined, owner: string): void {
    if (file !== undefined) this.#claim(path, `file ${file.replace(/^\.\//, '')}`, owner);
  }

  #claim(path: FieldPath, location: string, owner: string): void {
    const first = this.#owners.get(location) ?? owner;
    if (first !== owner) this.#fail(path, `${first} is kept there too. Give each a place of its own.`);
    this.#owners.set(location, first);
  }

  #knownAuthority(path: FieldPath, name: string): void {
    const names = this.#authorities;
    if (names.includes(name)) return;
    const hint = didYouMean(name, names) ?? `The plan has: ${names.join(', ') || 'none'}.`;
    this.#fail(path, `there is no authority '${name}'. ${hint}`);
  }

  #fail(path: FieldPath, message: string): void {
    this.problems.push(errorAt(path, message));
  }
}

/** The same sections, with each reference to a component replaced by its id. */
export function withComponentIds(
  { authorities, certificates, serviceAccountKey: key, controlPlaneNodes, hooks }: Pki,
  resolve: (reference: string, path: FieldPath) => string,
): Pki {
  const resolved = <T extends { component?: string | undefined }>(entries: T[], ...path: FieldPath): T[] =>
    entries.map((entry, index) =>
      entry.component === undefined
        ? entry
        : { ...entry, component: resolve(entry.component, [...path, index, 'component']) },
    );
  return {
    authorities: authorities.map((entry, index) => ({
      ...entry,
      trustedBy: entry.trustedBy && resolved(entry.trustedBy, 'authorities', index, 'trustedBy'),
      signers: entry.signers && resolved(entry.signers, 'authorities', index, 'signers'),
    })),
    certificates: resolved(certificates, 'certificates'),
    ...(key && {
      serviceAccountKey: {
        signers: resolved(key.signers, 'serviceAccountKey', 'signers'),
        verifiers: resolved(key.verifiers, 'serviceAccountKey', 'verifiers'),
      },
    }),
    ...(controlPlaneNodes && { controlPlaneNodes }),
    hooks,
  };
}
