// Gives LevelDB work, and prints a hash of what it read.
// Usage: driver FOLDER store|scan|recover SEED AMOUNT
//
// LevelDB's own db_bench checks no results, and how much it compacts depends on timing.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <functional>
#include <leveldb/db.h>
#include <leveldb/env.h>
#include <leveldb/filter_policy.h>
#include <leveldb/write_batch.h>
#include <memory>
#include <random>
#include <string>

namespace {

void check(const leveldb::Status &status) {
  if (status.ok())
    return;
  std::fprintf(stderr, "%s\n", status.ToString().c_str());
  std::exit(1);
}

// Holds background work back until `catch_up`, so that every run does the same.
class OneThread : public leveldb::EnvWrapper {
public:
  OneThread() : EnvWrapper(leveldb::Env::Default()) {}

  void Schedule(void (*work)(void *), void *argument) override {
    waiting.push_back([=] { work(argument); });
  }

  void catch_up() {
    for (; !waiting.empty(); waiting.pop_front())
      waiting.front()();
  }

private:
  std::deque<std::function<void()>> waiting;
};

class Driver {
public:
  Driver(const char *folder, int seed) : folder(folder), random(seed) { open(); }

  void store(int operations) {
    std::string found;
    for (int i = 0; i < operations; i++) {
      unsigned kind = random() % 20;
      if (kind < 8)
        check(db->Put({}, key(), value()));
      else if (kind < 9)
        check(db->Delete({}, key()));
      else if (db->Get({}, key(), &found).ok())
        note(found);
      env.catch_up();
    }
  }

  void scan(int scans) {
    leveldb::ReadOptions options;
    for (int i = 0; i < 200; i++) {
      write_batch();
      if (i == 150)
        options.snapshot = db->GetSnapshot();
    }
    for (int i = 0; i < scans; i++) {
      std::unique_ptr<leveldb::Iterator> place(db->NewIterator(options));
      place->Seek(key());
      for (int step = 0; step < 100 && place->Valid(); step++) {
        note(place->value());
        i % 2 ? place->Next() : place->Prev();
      }
      env.catch_up();
    }
    db->ReleaseSnapshot(options.snapshot);
  }

  void recover(int times) {
    for (int i = 0; i < times; i++) {
      for (int batch = 0; batch < 20; batch++)
        write_batch();
      db.reset();
      if (i % 8 == 7)
        check(leveldb::RepairDB(folder, settings()));
      open();
    }
    store(1000);
  }

  std::uint64_t hash = 0;

private:
  leveldb::Options settings() {
    leveldb::Options options;
    options.create_if_missing = true;
    options.env = &env;
    options.filter_policy = filter.get();
    options.write_buffer_size = 1 << 20;
    return options;
  }

  void open() {
    leveldb::DB *opened;
    check(leveldb::DB::Open(settings(), folder, &opened));
    db.reset(opened);
    env.catch_up();
  }

  void write_batch() {
    leveldb::WriteBatch batch;
    for (int i = 0; i < 100; i++)
      batch.Put(key(), value());
    check(db->Write({}, &batch));
    env.catch_up();
  }

  std::string key() { return "customer/" + std::to_string(random() % 50000); }

  std::string value() {
    auto bits = random();
    return std::string(20 + bits % 100, static_cast<char>('a' + bits % 23));
  }

  void note(leveldb::Slice value) { hash = hash * 31 + value.size() + value[0]; }

  std::string folder;
  std::minstd_rand random;
  OneThread env;
  std::unique_ptr<const leveldb::FilterPolicy> filter{leveldb::NewBloomFilterPolicy(10)};
  std::unique_ptr<leveldb::DB> db;
};

} // namespace

int main(int argc, char **argv) {
  if (argc != 5)
    return 2;
  Driver driver(argv[1], std::atoi(argv[3]));
  std::string kind = argv[2];
  auto work = kind == "store" ? &Driver::store : kind == "scan" ? &Driver::scan : &Driver::recover;
  (driver.*work)(std::atoi(argv[4]));
  std::printf("%llu\n", static_cast<unsigned long long>(driver.hash));
}
