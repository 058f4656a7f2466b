// Certificates made by OpenSSL, so that Belay is not tested only on certificates that it issued itself.
import { execFile } from 'node:child_process';
import { X509Certificate } from 'node:crypto';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';

const keyCommands = {
  'RSA in PKCS#1': 'genrsa -traditional 2048',
  'RSA in PKCS#8': 'genrsa 2048',
  'EC in SEC1': 'ecparam -name prime256v1 -genkey',
  'EC in PKCS#8': 'genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-384',
  Ed25519: 'genpkey -algorithm ED25519',
};

export const firstCertificate = (pem: string) => new X509Certificate(pem);
export const fingerprints = (pem: string) =>
  (pem.match(/-----BEGIN CERT[^]*?END CERTIFICATE-----/g) ?? []).map(
    (one) => firstCertificate(one).fingerprint256,
  );

const day = 86_400_000;
const stamp = (days: number) => new Date(Date.now() + days * day).toISOString().replace(/[-:T]|\.\d+/g, '');

export function pkiIn(folder: string) {
  const read = (path: string) => readFileSync(join(folder, path), 'utf8');
  const write = (path: string, text: string, mode = 0o600) => {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text, { mode });
  };
  const openssl = async (line: string) =>
    (await promisify(execFile)('openssl', line.split(' '), { cwd: folder })).stdout;

  /** Writes pki/NAME.crt and pki/NAME.key. `days` gives the start and end of its validity, in days from now. */
  async function issue(name: string, by: string, extensions: string, options = {}) {
    const { key = 'EC in SEC1', days = [-1, 364], subject = `/O=test/CN=${name}` } = Object(options);
    write(`pki/${name}.key`, await openssl(Object(keyCommands)[key]));
    write(`work/${name}/index`, '');
    write(
      `work/${name}/config`,
      `[ca]\ndefault_ca=own\n[own]\ndatabase=work/${name}/index\nnew_certs_dir=work/${name}\nrand_serial=yes\n` +
        `default_md=default\npolicy=any\nx509_extensions=more\n[any]\nO=optional\nCN=optional\n[more]\n${extensions}\n`,
    );
    await openssl(`req -new -key pki/${name}.key -subj ${subject} -out work/${name}/request`);
    const signer = by === name ? '-selfsign' : `-cert pki/${by}.crt`;
    await openssl(
      `ca -batch -notext -config work/${name}/config ${signer} -keyfile pki/${by}.key -in work/${name}/request ` +
        `-startdate ${stamp(days[0])} -enddate ${stamp(days[1])} -out pki/${name}.crt`,
    );
    return { crt: read(`pki/${name}.crt`), key: read(`pki/${name}.key`) };
  }

  return {
    read,
    write,
    openssl,
    authority: (name: string, { by = name, ...options }: Record<string, unknown> = {}) =>
      issue(name, String(by), 'basicConstraints=critical,CA:true\nkeyUsage=critical,keyCertSign', {
        days: [-2, 3650],
        ...options,
      }),
    leaf: (
      name: string,
      {
        by = 'ca',
        names = 'DNS:localhost,IP:127.0.0.1',
        usage = 'serverAuth',
        ...options
      }: Record<string, unknown> = {},
    ) =>
      issue(
        name,
        String(by),
        `subjectAltName=${String(names)}\nextendedKeyUsage=${String(usage)}\nkeyUsage=critical,digitalSignature`,
        options,
      ),
    /** Rejects unless OpenSSL verifies the leaf, with the rest of its chain, under these authorities. */
    verify(leaf: string, authorities: string) {
      write('work/leaf', leaf);
      write('work/trusted', authorities);
      return openssl('verify -x509_strict -CAfile work/trusted -untrusted work/leaf work/leaf');
    },
  };
}
