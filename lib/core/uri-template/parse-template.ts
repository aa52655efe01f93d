import { normalizeUri } from '../../protocol/uri.js';
import { DefinitionError } from '../../utils/definition-errors.js';

export interface Variable {
  readonly name: string;
  readonly isExploded: boolean;
  readonly maxLength: number;
}

/** A literal, or a variable with the text that leads it in. */
export interface Part {
  readonly lead: string;
  readonly variable?: Variable;
  /** Characters that end the variable's value. */
  readonly stops: string;
  /** Between the items of an exploded variable. */
  readonly separator: string;
  /** RFC 6570 writes nothing, not even the lead, for a variable without a value. */
  readonly isOptional: boolean;
}

export interface ParsedTemplate {
  readonly parts: readonly Part[];
  readonly query: readonly Variable[];
  /** Pairs that the template itself spells out, as in `?format=csv{&page}`. */
  readonly fixedQuery: readonly string[];
}

const VARIABLE = /^([\w%][\w.%]*)(?:(\*)|:([1-9]\d{0,3}))?$/;

export function parseTemplate(template: string): ParsedTemplate {
  const refuse = (problem: string): never => {
    throw new DefinitionError(`the URI template ${template} ${problem}`);
  };
  const parts: Part[] = [];
  const query: Variable[] = [];
  const names = new Set<string>();
  let fixedQuery: string[] = [];

  for (const [index, piece] of template.split(/\{([^{}]*)\}/).entries()) {
    const isLiteral = index % 2 === 0;
    if (isLiteral && piece === '') continue;
    const operator = isLiteral ? '' : (/^[+#./;?&]/.exec(piece)?.[0] ?? '');
    const isQuery = operator === '?' || operator === '&';
    if (query.length > 0 && !isQuery) refuse('must end with its query variables');
    if (isLiteral) {
      if (/[{}]/.test(piece)) refuse('has an unmatched brace');
      parts.push({ lead: normalizeUri(piece), stops: '', separator: '', isOptional: false });
      continue;
    }
    const last = parts.at(-1);
    if (isQuery && query.length === 0 && last && !last.variable && last.lead.includes('?')) {
      const mark = last.lead.indexOf('?');
      fixedQuery = last.lead
        .slice(mark + 1)
        .split('&')
        .filter(Boolean);
      parts[parts.length - 1] = { ...last, lead: last.lead.slice(0, mark) };
    }
    for (const [position, text] of piece.slice(operator.length).split(',').entries()) {
      const [, name, star, maxLength] = VARIABLE.exec(text) ?? refuse(`has an illegal variable "${text}"`);
      if (names.has(name!)) refuse(`uses "${name}" twice`);
      names.add(name!);
      const variable = { name: name!, isExploded: !!star, maxLength: Number(maxLength ?? Infinity) };
      if (isQuery) query.push(variable);
      else parts.push(variablePart(operator, position, variable));
      if (!isQuery && parts.at(-1)!.lead === '' && parts.at(-2)?.variable)
        refuse(`is ambiguous: nothing separates "${name}" from the variable before it`);
    }
  }
  if (names.size === 0) refuse('has no variables; use @Resource, or write one as {id}');
  if (!/^[a-z][a-z\d+.-]*:/i.test(template)) refuse('must start with a scheme, as in shop://items/{id}');
  return { parts, query, fixedQuery };
}

function variablePart(operator: string, position: number, variable: Variable): Part {
  const { name, isExploded } = variable;
  const isPrefixed = operator === '/' || operator === '.' || operator === ';';
  const firstLead = operator === '#' ? '#' : '';
  const lead = operator === ';' ? `;${name}=` : isPrefixed ? operator : position > 0 ? ',' : firstLead;
  const spansSlashes =
    operator === '+' || operator === '#' || (isExploded && operator !== ';' && operator !== '.');
  const stops = `${spansSlashes ? '' : '/'}${operator === '+' || operator === '#' ? '' : '?#'}${operator === ';' && !isExploded ? ';' : ''}`;
  return {
    lead,
    variable,
    stops,
    separator: isPrefixed ? lead : ',',
    isOptional: isPrefixed || lead === '#',
  };
}
