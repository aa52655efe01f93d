// Real entities of each ORM, with a hidden field and a masked one. None of them connects to a database.
import {
  Entity,
  ManyToOne,
  OneToMany,
  PrimaryKey,
  Property,
  ReflectMetadataProvider,
} from '@mikro-orm/decorators/legacy';
import { Collection, MikroORM, ref } from '@mikro-orm/postgresql';
import { CacheInterceptor, CacheKey, CacheModule } from '@nestjs/cache-manager';
import { Controller, Get, Module, Param, UseInterceptors } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { Prop, Schema, SchemaFactory } from '@nestjs/mongoose';
import { Decimal } from '@prisma/client-runtime-utils';
import { Exclude, Transform, Type } from 'class-transformer';
import { IsNumber } from 'class-validator';
import { Keyv } from 'keyv';
import mongoose from 'mongoose';
import { McpModule, Tool, ToolArg } from 'nest-mcp-server';
import * as sql from 'sequelize-typescript';
import * as typeorm from 'typeorm';

const RIDER = { id: 1, name: 'Ada', pin: 'SECRET', card: '4111-1234' };
const Masked = () => Transform(({ value }) => value.slice(-4));
const trip = { id: 7, rider: RIDER, guests: [{ ...RIDER, id: 2 }] };

async function fromTypeOrm() {
  @typeorm.Entity()
  class Rider {
    @typeorm.PrimaryColumn() id: number;
    @typeorm.Column() name: string;
    @typeorm.Column() @Exclude() pin: string;
    @typeorm.Column() @Masked() card: string;
  }
  @typeorm.Entity()
  class Trip {
    @typeorm.PrimaryColumn() id: number;
    @typeorm.ManyToOne(() => Rider) rider: Rider;
    @typeorm.ManyToMany(() => Rider) @typeorm.JoinTable() guests: Rider[];
  }
  const source: any = new typeorm.DataSource({ type: 'postgres', entities: [Rider, Trip] });
  await source.buildMetadatas();
  return source.manager.create(Trip, trip);
}

function fromSequelize() {
  @sql.Table
  class Rider extends sql.Model {
    @sql.Column declare name: string;
    @sql.Column @Exclude() declare pin: string;
    @sql.Column @Masked() declare card: string;
  }
  @sql.Table
  class Trip extends sql.Model {
    @sql.BelongsTo(() => Rider, 'riderId') declare rider: Rider;
    @sql.HasMany(() => Rider, 'tripId') declare guests: Rider[];
  }
  void new sql.Sequelize({ dialect: 'postgres', models: [Rider, Trip] });
  return Trip.build(trip, { include: ['rider', 'guests'] });
}

function fromMikroOrm() {
  @Entity()
  class Rider {
    @PrimaryKey() id: number;
    @Property() name: string;
    @Property() @Exclude() pin: string;
    @Property() @Masked() card: string;
    @ManyToOne(() => Trip, { nullable: true, hidden: true }) trip: any;
  }
  @Entity()
  class Trip {
    @PrimaryKey() id: number;
    @ManyToOne(() => Rider, { ref: true }) rider: any;
    @OneToMany(() => Rider, 'trip') guests = new Collection<Rider>(this);
  }
  const manager = new MikroORM({
    dbName: 'none',
    entities: [Rider, Trip],
    metadataProvider: ReflectMetadataProvider,
  }).em.fork();
  const guests = trip.guests.map((guest) => manager.create(Rider, guest as any));
  const created = manager.create(Trip, { id: 7, rider: ref(manager.create(Rider, RIDER as any)), guests });
  created.guests.populated(true);
  return created;
}

function fromMongoose() {
  @Schema({ _id: false })
  class Rider {
    @Prop() id: number;
    @Prop() name: string;
    @Prop() @Exclude() pin: string;
    @Prop() @Masked() card: string;
  }
  const RiderSchema = SchemaFactory.createForClass(Rider);
  @Schema()
  class Trip {
    @Prop({ type: RiderSchema }) rider: Rider;
    @Prop({ type: [RiderSchema] }) guests: Rider[];
  }
  return new (mongoose.model('trips', SchemaFactory.createForClass(Trip)))(trip);
}

const TRIPS = {
  TypeORM: await fromTypeOrm(),
  Sequelize: fromSequelize(),
  MikroORM: fromMikroOrm(),
  Mongoose: fromMongoose(),
};
const formsOf = (orm) => ({ alone: TRIPS[orm].rider, related: TRIPS[orm], listed: [TRIPS[orm]] });

class Bill {
  @Type(() => Number) @IsNumber() total: number;
  @Type(() => Number) @IsNumber() count: number;
}
const ROW = { total: new Decimal('19.90'), count: 3n };

@Controller()
class Trips {
  @Tool()
  provided(@ToolArg('orm') orm: string) {
    return formsOf(orm);
  }

  @Tool()
  @Get('trips/:orm')
  routed(@Param('orm') orm: string) {
    return formsOf(orm);
  }

  @Tool()
  @Tool({ name: 'typedBill', outputSchema: Bill })
  bill() {
    return Object.assign(new Bill(), ROW);
  }

  @Tool({ outputSchema: Bill })
  rawRow() {
    return { ...ROW, count: '3' };
  }

  @Tool()
  @UseInterceptors(CacheInterceptor)
  @Get('cached')
  cachedRoute() {
    return TRIPS.TypeORM.rider;
  }

  @Tool()
  @UseInterceptors(CacheInterceptor)
  @CacheKey('rider')
  cached() {
    return TRIPS.TypeORM.rider;
  }
}

@Module({
  imports: [McpModule.forRoot(), CacheModule.register({ stores: [new Keyv()] })],
  controllers: [Trips],
})
class EntitiesModule {}

const app = await NestFactory.create(EntitiesModule, { logger: ['error'] });
await app.listen(0, '127.0.0.1');
console.log(`${await app.getUrl()}/mcp`);
