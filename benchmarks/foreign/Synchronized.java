import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;

/** The shared workloads on HotSpot's monitors. lab/foreign.py describes the command line. */
public final class Synchronized {
  /** Runs that give the JIT compiler time to finish, and their length. */
  private static final int WARM_UP_RUNS = 3;

  private static final double WARM_UP_SECONDS = 0.05;

  /** A method per level, because HotSpot only interprets one that locks an object twice. */
  private static final class Counter {
    int count;

    synchronized void increment() {
      ++count;
    }

    synchronized void incrementAtDepth2() {
      increment();
    }

    synchronized void incrementAtDepth3() {
      incrementAtDepth2();
    }
  }

  /** Each thread's last value, so that its work is not dead code. */
  private static volatile long sink;

  private static volatile boolean running;

  private final Counter[] counters;
  private final long sectionSteps;
  private final long outsideSteps;
  private boolean closed;

  private Synchronized(int locks, long sectionSteps, long outsideSteps) {
    this.counters = new Counter[locks];
    this.sectionSteps = sectionSteps;
    this.outsideSteps = outsideSteps;
    for (int index = 0; index < locks; ++index) {
      counters[index] = new Counter();
    }
  }

  private static long work(long value, long steps) {
    for (; steps > 0; --steps) {
      value = (value ^ (value >>> 29)) * 0x9e3779b97f4a7c15L;
    }
    return value;
  }

  private static void incrementByCall(Counter counter) {
    counter.increment();
  }

  private static void incrementNestedByCall(Counter counter) {
    counter.incrementAtDepth3();
  }

  private long uncontended(boolean nested) {
    Counter counter = counters[0];
    long done = 0;
    for (; running; ++done) {
      if (nested) {
        incrementNestedByCall(counter);
      } else {
        incrementByCall(counter);
      }
    }
    return done;
  }

  private long hotLock() {
    Counter counter = counters[0];
    long done = 0;
    for (; running; ++done) {
      synchronized (counter) {
        ++counter.count;
      }
    }
    return done;
  }

  private long contend(int thread) {
    if (counters.length == 1 && sectionSteps == 0 && outsideSteps == 0) {
      return hotLock();
    }
    long random = thread + 1;
    long done = 0;
    for (; running; ++done) {
      random = work(random, 1);
      Counter counter = counters[(int) (((random >>> 32) * counters.length) >>> 32)];
      synchronized (counter) {
        int seen = counter.count;
        random = work(random + (sectionSteps > 0 ? seen : 0), sectionSteps);
        counter.count = seen + 1;
      }
      random = work(random, outsideSteps);
    }
    sink = random;
    return done;
  }

  private long pingPong(int thread) throws InterruptedException {
    Counter strokes = counters[0];
    for (long done = 0; ; ++done) {
      synchronized (strokes) {
        while ((strokes.count & 1) != thread && !closed) {
          strokes.wait();
        }
        strokes.notify();
        if (!running) {
          closed = true;
          return done;
        }
        ++strokes.count;
      }
    }
  }

  private long play(String workload, int thread) throws InterruptedException {
    switch (workload) {
      case "call":
        return uncontended(false);
      case "recursion":
        return uncontended(true);
      case "contend":
        return contend(thread);
      case "ping-pong":
        return pingPong(thread);
      default:
        throw new IllegalArgumentException("no workload is called " + workload);
    }
  }

  private double nanosecondsPerOperation(String workload, int threads, double seconds)
      throws Exception {
    CountDownLatch gathered = new CountDownLatch(threads);
    CountDownLatch gate = new CountDownLatch(1);
    List<FutureTask<Long>> tasks = new ArrayList<>();
    for (int index = 0; index < threads; ++index) {
      int thread = index;
      FutureTask<Long> task =
          new FutureTask<>(
              () -> {
                gathered.countDown();
                gate.await();
                return play(workload, thread);
              });
      tasks.add(task);
      new Thread(task).start();
    }
    gathered.await();
    running = true;
    long start = System.nanoTime();
    gate.countDown();
    Thread.sleep((long) Math.ceil(seconds * 1000));
    running = false;
    long operations = 0;
    for (FutureTask<Long> task : tasks) {
      operations += task.get();
    }
    long elapsed = System.nanoTime() - start;

    int total = 0;
    for (Counter counter : counters) {
      total += counter.count;
    }
    if (total != (int) operations) {
      throw new IllegalStateException("WRONG RESULT: an increment was lost");
    }
    return (double) elapsed / operations;
  }

  public static void main(String[] arguments) throws Exception {
    int threads = Math.max(1, Integer.parseInt(arguments[1]));
    int locks = Integer.parseInt(arguments[2]);
    long sectionSteps = Long.parseLong(arguments[3]);
    long outsideSteps = Long.parseLong(arguments[4]);
    double seconds = Double.parseDouble(arguments[5]);
    for (int run = -WARM_UP_RUNS; run < Integer.parseInt(arguments[6]); ++run) {
      double cost =
          new Synchronized(locks, sectionSteps, outsideSteps)
              .nanosecondsPerOperation(arguments[0], threads, run < 0 ? WARM_UP_SECONDS : seconds);
      if (run >= 0 && Double.isFinite(cost)) {
        System.out.println(cost);
      }
    }
  }
}
