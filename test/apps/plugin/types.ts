import { Exclude, Expose, Transform } from 'class-transformer';
import { IsEmail, IsInt, IsString, Min } from 'class-validator';

export enum Level {
  Low,
  High,
}

export interface Place {
  /** As on the map. */
  name: string;
  position?: readonly [latitude: number, longitude: number];
}

export interface Page<Item> {
  items: Item[];
  next: string | null;
}

export type Tree = { label: string; children?: Tree[] };
export type Figure =
  { kind: 'circle'; radius: number } | { kind: 'box'; sides: [number, number]; since: Date };
export type Id = string & { readonly brand: 'Id' };
export type Json = string | number | Json[] | { [key: string]: Json };

export interface Forecast {
  city: string;
  at: Date;
  note?: string;
  extra: unknown;
}

export class GuestDto {
  /** Where to write. */
  @IsEmail() email: string;
  @IsInt() @Min(18) age: number = 30;
  @IsString() seat: 'aisle' | 'window';
  home?: Place;
}

export class PartyDto {
  guests: GuestDto[];
}

export class Member {
  @IsEmail() login = 'not an email';
  @Exclude() hash = 'secret';
  @Transform(({ value }) => value.getUTCFullYear()) joined = new Date(0);
  @Expose() get label(): string {
    return 'member';
  }
  get unexposed(): string {
    return 'getter';
  }
}
