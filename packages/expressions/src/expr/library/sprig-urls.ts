// URLs as Go takes them apart. `URL` would refuse a relative one, and change the case of a host, its port and its path.
import { fromBytes } from '../../bytes.ts';
import { failure } from '../../errors.ts';
import { takes, type Call, type Library } from '../call.ts';
import { Dict } from '../values.ts';

const syntax =
  /^(?:([a-z][-+.a-z\d]*):)?(?:(?!^\/{3})\/\/(?:([^/?#]*)@)?([^/?#]*))?([^?#]*)(?:\?([^#]*))?(?:#(.*))?$/is;

/** What each part has to escape. */
const unsafe = {
  user: /[^-\w.~$&+,;=]/gu,
  host: /[^-\w.~!$&'()*+,;=:[\]<>"]/gu,
  path: /[^-\w.~$&+,/:;=@]/gu,
  fragment: /[^-\w.~$&+,/:;=?@!()*]/gu,
};

export const sprigUrls: Library = {
  urlParse: takes(1, (call) => {
    const url = call.text(0);
    call.budget.spend(url.length);
    const [, scheme = '', user, authority, rest = '', query = '', fragment = ''] = syntax.exec(url) ?? [];
    const isOpaque = scheme !== '' && authority === undefined && !rest.startsWith('/');
    const host = unescaped(authority ?? '');
    const [, bracketed, plain] = /^(?:\[(.*)\]|([^\s:[\]\\^`{|}]*))(?::\d*)?$/.exec(host) ?? [];
    const hostname = bracketed ?? plain;
    // The URL is not quoted, since it may hold a password.
    if (hostname === undefined || /^[^#]*\p{Cc}/u.test(url) || (scheme === '' && /^[^/]*:/.test(rest)))
      throw failure(`${call.name}() was given a text that is not a URL`);
    return Dict.of(
      Object.entries({
        scheme: scheme.toLowerCase(),
        userinfo: userInfo(user ?? ''),
        host,
        hostname,
        opaque: isOpaque ? rest : '',
        path: isOpaque ? '' : unescaped(rest),
        query,
        fragment: unescaped(fragment),
      }),
    );
  }),
  urlJoin: takes(1, (call) => {
    const part = (name: string): string => partOf(call, name);
    const [scheme, user, query, fragment] = [
      part('scheme'),
      part('userinfo'),
      part('query'),
      part('fragment'),
    ];
    const [host, path] = [escaped(part('host'), unsafe.host), escaped(part('path'), unsafe.path)];
    const authority = (user && `${userInfo(user)}@`) + host;
    const start = authority || (scheme && path) ? `//${authority}` : /^[^/]*:/.test(path) ? './' : '';
    const located = start + (host && /^[^/]/.test(path) ? '/' : '') + path;
    return (
      (scheme && `${scheme}:`) +
      (part('opaque') || located) +
      (query && `?${query}`) +
      (fragment && `#${escaped(fragment, unsafe.fragment)}`)
    );
  }),
};

function partOf(call: Call, name: string): string {
  const value = call.dict(0).get(name) ?? '';
  if (typeof value !== 'string') throw call.mismatch(`a string as '${name}'`, value);
  call.budget.spend(value.length);
  return value;
}

/** The name and the password, each escaped in the usual way. */
function userInfo(text: string): string {
  return text
    .split(/:(.*)/s, 2)
    .map((part) => escaped(unescaped(part), unsafe.user))
    .join(':');
}

function escaped(text: string, characters: RegExp): string {
  return text.replace(characters, (found) =>
    Buffer.from(found).toString('hex').toUpperCase().replace(/../g, '%$&'),
  );
}

function unescaped(text: string): string {
  if (/%(?![\da-f]{2})/i.test(text)) throw failure("a URL has a '%' without two hexadecimal digits after it");
  return text.replace(/(?:%..)+/g, (run) =>
    fromBytes(Buffer.from(run.replaceAll('%', ''), 'hex').toString('latin1')),
  );
}
