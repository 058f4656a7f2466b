// Decides the plan's sections for the PEM values of its releases, by matching keys and issuers. Pure.
import { createPublicKey, type X509Certificate } from 'node:crypto';
import { describeLocation, type ChartValue } from '../inventory/locations.ts';
import { keyFileFor } from '../phases/journal.ts';
import type { AuthorityEntry, CertificateEntry, PlaceEntry, SignerEntry } from '../schema/schema.ts';
import {
  expiryOf,
  hasAuthority,
  isAuthority,
  isIssuedBy,
  isSameAuthority,
  isSameCertificate,
  subjectOf,
} from '../x509/certificate.ts';
import { keyToPem, toPem, tryParseCertificates } from '../x509/pem.ts';
import { signsWith, verifiesWith } from '../x509/signing-key.ts';
import { commonNameOf, missingKey, Names, type Discovery, type PemFile, type Unplaced } from './discovery.ts';
import { nearest, type PemValue } from './pem-values.ts';

export interface MatchInput {
  readonly values: readonly PemValue[];
  /** Where else authorities and their keys may be. */
  readonly files: readonly PemFile[];
  /** The authorities in the kubeconfig that Belay uses. */
  readonly trusted: readonly X509Certificate[];
  /** Names that no authority may get. */
  readonly reserved: readonly string[];
}

export interface Matched extends Discovery {
  /** By name: the certificate that each entry of `certificates` has now. */
  readonly leaves: ReadonlyMap<string, X509Certificate>;
}

interface LeafPair {
  readonly leaf: X509Certificate;
  readonly value: PemValue;
  readonly key: PemValue | undefined;
}

export function placeOf({ component, path, encoding }: ChartValue): PlaceEntry {
  return { component, value: path, encoding };
}

export function pairOf({ component, path, encoding }: ChartValue, key: ChartValue): SignerEntry {
  return { component, certValue: path, keyValue: key.path, encoding };
}

export function matchValues(input: MatchInput): Matched {
  return new Matcher(input).result();
}

class Matcher {
  readonly #input: MatchInput;
  readonly #pairs: readonly LeafPair[];
  readonly #files: PemFile[] = [];
  readonly #unplaced: Unplaced[] = [];
  /** The values that have an entry, or a reason why they have none. */
  readonly #settled = new Set<PemValue>();

  constructor(input: MatchInput) {
    this.#input = input;
    this.#pairs = input.values.flatMap((value) => {
      const [leaf] = value.certificates;
      return leaf && !isAuthority(leaf) ? { leaf, value, key: this.#keyBeside(value, leaf) } : [];
    });
  }

  result(): Matched {
    const names = new Names(this.#input.reserved);
    const issuers = this.#authorities().map((certificate) => {
      const name = names.take(commonNameOf(certificate)?.replace(/@[\da-f]{8}$/, '') ?? 'ca');
      return { certificate, entry: this.#authorityEntry(name, certificate) };
    });
    const [certificates, leaves, leafNames] = [
      [] as CertificateEntry[],
      new Map<string, X509Certificate>(),
      new Names(),
    ];
    for (const pair of this.#pairs) {
      const { leaf, value, key } = pair;
      const authority = issuers.find(({ certificate }) => isIssuedBy(leaf, certificate))?.entry.name;
      const reason = this.#whyNotRenewable(pair, authority);
      if (reason !== undefined) this.#unplaced.push({ where: describeLocation(value.location), reason });
      else if (authority && key) {
        const name = leafNames.take(commonNameOf(leaf) ?? value.location.component);
        certificates.push({ name, authority, ...pairOf(value.location, key.location) });
        leaves.set(name, leaf);
      }
      this.#settled.add(value).add(key ?? value);
    }
    const serviceAccountKey = this.#serviceAccountKey();
    const unplaced = [...this.#unplaced, ...this.#leftOver(issuers.map(({ certificate }) => certificate))];
    return {
      authorities: issuers.map(({ entry }) => entry),
      certificates,
      serviceAccountKey,
      files: this.#files,
      unplaced,
      leaves,
    };
  }

  #keyBeside(value: PemValue, certificate: X509Certificate): PemValue | undefined {
    if (value.key) return certificate.checkPrivateKey(value.key.key) ? value : undefined;
    const keys = this.#input.values.filter(
      ({ certificates, key }) => certificates.length === 0 && key && certificate.checkPrivateKey(key.key),
    );
    return nearest(value.location, keys);
  }

  /** The newest version of each one that has issued a leaf here, or that a value holds and whose key is known. */
  #authorities(): X509Certificate[] {
    const { values, files } = this.#input;
    const inValues = values.flatMap(({ certificates }) => certificates);
    const isInUse = (authority: X509Certificate): boolean => {
      if (this.#pairs.some(({ leaf }) => isIssuedBy(leaf, authority))) return true;
      const key = values.find(({ pem }) => signsWith(pem, authority.publicKey));
      // OpenSSL marks a self-signed server certificate as an authority too.
      const signs = key && (!authority.subjectAltName || key.flags.some(isSigningFlag));
      return (
        hasAuthority(inValues, authority) &&
        (signs || files.some(({ pem }) => signsWith(pem, authority.publicKey)))
      );
    };
    const all = [...inValues, ...files.flatMap(({ pem }) => tryParseCertificates(pem))]
      .filter(isAuthority)
      .filter(isInUse);
    return all
      .filter((authority, index) => !hasAuthority(all.slice(0, index), authority))
      .map((first) =>
        all
          .filter((other) => isSameAuthority(other, first))
          .reduce((a, b) => (expiryOf(b) > expiryOf(a) ? b : a)),
      );
  }

  #authorityEntry(name: string, authority: X509Certificate): AuthorityEntry {
    const { values, trusted } = this.#input;
    const holders = values.filter(
      ({ certificates }) => hasAuthority(certificates, authority) && certificates.every(isAuthority),
    );
    const trustedBy: NonNullable<AuthorityEntry['trustedBy']> = hasAuthority(trusted, authority)
      ? [{ kubeconfig: true }]
      : [];
    const signers: SignerEntry[] = [];
    for (const value of holders) {
      const key = this.#keyBeside(value, authority);
      const signs = key !== undefined && nearest(key.location, holders) === value;
      if (signs) signers.push(pairOf(value.location, key.location));
      // With no other copy in its release, a signer's certificate is a bundle too, unless only signing flags read it.
      const hasCopy = holders.some(
        (other) => other !== value && other.location.component === value.location.component,
      );
      const onlySigns =
        hasCopy || key === value || (value.flags.length > 0 && value.flags.every(isSigningFlag));
      if (!signs && value.key) continue;
      if (!signs || !onlySigns) trustedBy.push(placeOf(value.location));
      this.#settled.add(value).add(signs ? key : value);
    }
    return {
      name,
      ...this.#filesOf(name, authority),
      ...(trustedBy.length > 0 && { trustedBy }),
      ...(signers.length > 0 && { signers }),
    };
  }

  /** Files that exist are used where they are, so that a key has no second copy. */
  #filesOf(name: string, authority: X509Certificate): Pick<AuthorityEntry, 'certFile' | 'keyFile'> {
    const { values, files } = this.#input;
    const stemOf = (file = ''): string => file.replace(/[-.]?(key)?\.\w+$/, '');
    const keyFile = files.find(({ pem }) => signsWith(pem, authority.publicKey))?.file;
    const copies = files.filter(({ pem }) => {
      const held = tryParseCertificates(pem);
      return held.length > 0 && held.every((found) => isSameCertificate(found, authority));
    });
    const certFile = (copies.find(({ file }) => stemOf(file) === stemOf(keyFile)) ?? copies[0])?.file;
    const key = values.find(({ pem }) => signsWith(pem, authority.publicKey))?.key;
    const own = { certFile: certFile ?? `pki/${name}.crt`, keyFile: keyFile ?? keyFileFor(name) };
    if (certFile === undefined) this.#files.push({ file: own.certFile, pem: toPem([authority]) });
    if (keyFile === undefined && key) this.#files.push({ file: own.keyFile, pem: keyToPem(key) });
    else if (keyFile === undefined) this.#unplaced.push(missingKey(name, own.keyFile));
    return own;
  }

  #whyNotRenewable({ leaf, value, key }: LeafPair, authority: string | undefined): string | undefined {
    if (key === undefined) return 'its key is in no value of that release with the same encoding';
    if (authority === undefined)
      return leaf.issuer === leaf.subject
        ? selfSigned
        : `its authority '${leaf.issuer.replaceAll('\n', ',')}' was not found. Give its folder with --authorities`;
    const copy = this.#pairs.find(
      (other) =>
        other.value !== value && (other.key === key || (!other.key && isSameCertificate(other.leaf, leaf))),
    );
    return (
      copy &&
      `a renewal would break ${describeLocation(copy.value.location)}, which has a copy or shares its key`
    );
  }

  /** A private key that the API server verifies with can also be the one it signs with. */
  #serviceAccountKey(): Discovery['serviceAccountKey'] {
    const { values } = this.#input;
    const signingFlag = /^service-account-(signing|private)-key-file$/;
    const [signer, verifier] = [
      values.find(({ key, flags }) => key && flags.some((flag) => signingFlag.test(flag))),
      'service-account-key-file',
    ];
    if (signer?.key === undefined) return undefined;
    const key = createPublicKey(signer.key.key);
    const holders = values.filter(({ pem }) => verifiesWith(pem, key));
    const signers = holders.filter(({ pem }) => signsWith(pem, key));
    const verifiers = holders.filter(
      (value) => !signers.includes(value) || value.flags.includes(verifier) || value.flags.length === 0,
    );
    const isShared = holders.some((value) => this.#settled.has(value));
    if (isShared || verifiers.length === 0) {
      const reason = isShared
        ? 'it is the key of a certificate too'
        : "no value holds the API server's --service-account-key-file";
      this.#unplaced.push({
        where: `the service-account key in ${describeLocation(signer.location)}`,
        reason,
      });
      this.#settled.add(signer);
      return undefined;
    }
    for (const value of holders) this.#settled.add(value);
    return {
      signers: signers.map(({ location }) => placeOf(location)),
      verifiers: verifiers.map(({ location }) => placeOf(location)),
    };
  }

  #leftOver(authorities: readonly X509Certificate[]): Unplaced[] {
    const { values, files } = this.#input;
    const reasonFor = ({ certificates: [first], key, pem }: PemValue): string => {
      if (first === undefined)
        return key
          ? 'this key belongs to no certificate that a rotation renews'
          : 'it is neither a certificate nor a private key';
      if (values.some((other) => signsWith(other.pem, first.publicKey))) return selfSigned;
      return `'${subjectOf(first)}'${tryParseCertificates(pem).length > 1 ? ' and the rest of this bundle' : ''} issued none of the leaves, and no key of it was found`;
    };
    const onDisk = files.filter(({ pem }) => {
      const [leaf] = tryParseCertificates(pem);
      const isOurs =
        leaf && !isAuthority(leaf) && authorities.some((authority) => isIssuedBy(leaf, authority));
      return isOurs && !this.#pairs.some((pair) => pair.leaf.subject === leaf.subject);
    });
    return [
      ...values
        .filter((value) => !this.#settled.has(value))
        .map((value) => ({ where: describeLocation(value.location), reason: reasonFor(value) })),
      ...onDisk.map(({ file }) => ({
        where: file,
        reason: "no release has it. List it under 'certificates', with a hook that delivers it",
      })),
    ];
  }
}

const selfSigned = 'it is self-signed, so no authority can renew it';

function isSigningFlag(flag: string): boolean {
  return flag.includes('signing');
}
