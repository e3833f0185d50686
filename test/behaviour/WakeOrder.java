// Prints the order in which `synchronized` serves five threads: A, B and C wait, X and Y block, and
// the owner notifies all three. One column is for three notifies, and one for notifyAll.
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CompletableFuture;

public class WakeOrder {
  private final Object monitor = new Object();
  private final StringBuilder order = new StringBuilder();
  private final List<Thread> threads = new ArrayList<>();

  public static void main(String[] args) throws Exception {
    System.out.printf("JDK %d %s %s%n", Runtime.version().feature(), usual(false), usual(true));
  }

  // One blocked thread polls on a timer, and now and then barges.
  private static String usual(boolean all) throws Exception {
    List<String> orders = new ArrayList<>();
    for (int round = 0; round < 9; ++round) {
      orders.add(new WakeOrder().run(all));
    }
    return Collections.max(orders, Comparator.comparing(o -> Collections.frequency(orders, o)));
  }

  private String run(boolean all) throws Exception {
    for (char name : "ABC".toCharArray()) {
      start(name, Thread.State.WAITING);
    }
    synchronized (monitor) {
      start('X', Thread.State.BLOCKED);
      start('Y', Thread.State.BLOCKED);
      if (all) {
        monitor.notifyAll();
      } else {
        monitor.notify();
        monitor.notify();
        monitor.notify();
      }
    }
    for (Thread thread : threads) {
      thread.join();
    }
    return order.toString();
  }

  // A thread is BLOCKED while it still spins, so only the kernel can tell that it has queued.
  private void start(char name, Thread.State state) throws Exception {
    CompletableFuture<Path> stat = new CompletableFuture<>();
    Thread thread = new Thread(() -> visit(name, state == Thread.State.WAITING, stat));
    threads.add(thread);
    thread.start();
    while (thread.getState() != state || !Files.readString(stat.get()).contains(") S ")) {
      Thread.sleep(1);
    }
  }

  private void visit(char name, boolean waits, CompletableFuture<Path> stat) {
    try {
      stat.complete(Path.of("/proc/thread-self/stat").toRealPath());
      synchronized (monitor) {
        if (waits) {
          monitor.wait();
        }
        order.append(name);
      }
    } catch (IOException | InterruptedException error) {
      throw new IllegalStateException(error);
    }
  }
}
